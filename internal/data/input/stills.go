package input

import (
	"encoding/csv"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fvbommel/sortorder"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/base/exit"
	"tierloop/internal/data/table"
)

var truthColumns = []table.Column{
	{Name: "image", Aliases: []string{"image_name", "filename", "file", "name", "photo"}},
	{Name: "lat", Aliases: []string{"expected_lat", "latitude", "lat_deg", "latitude_deg"}},
	{Name: "lon", Aliases: []string{"expected_lon", "longitude", "lng", "long", "lon_deg", "longitude_deg"}},
	{Name: "alt_m", Optional: true},
	{Name: "height_m", Optional: true},
	{Name: "roll_deg", Optional: true},
	{Name: "pitch_deg", Optional: true},
	{Name: "heading_deg", Optional: true},
}

// readPose returns nil for a still without a height. A missing angle is zero,
// and without an altitude the ground is at sea level.
func readPose(r *table.Row, p geo.Point) *flight.Row {
	if !r.Has("height_m") {
		return nil
	}
	optional := func(column string, otherwise, low, high float64) float64 {
		if r.Has(column) {
			return r.Number(column, low, high)
		}
		return otherwise
	}
	height := r.Number("height_m", 0, 2e4)
	return &flight.Row{
		Position: p, RelativeAltM: height, AltM: optional("alt_m", height, -1e3, 1e5),
		RollDeg: optional("roll_deg", 0, -180, 180), PitchDeg: optional("pitch_deg", 0, -90, 90),
		HeadingDeg: math.Mod(optional("heading_deg", 0, -180, 360)+360, 360),
	}
}

// ReadStills returns the images in dir that a ground-truth file lists, in order of name.
func ReadStills(dir, truth string) ([]flight.Still, error) {
	images, err := Images(dir)
	if err != nil {
		return nil, err
	}
	t, err := table.Open(truth, truthColumns...)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	var stills []flight.Still
	index, listedOn := indexImages(images), map[string]int{}
	for r, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		name := r.Text("image")
		matches := index.find(name[strings.LastIndexAny(name, `/\`)+1:])
		switch {
		case len(matches) == 0:
			r.Failf("there is no image %.80q in %s", name, dir)
		case len(matches) > 1:
			r.Failf("%q could be %s or %s: give the whole name", name, matches[0], matches[1])
		case listedOn[matches[0]] > 0:
			r.Failf("%s is also on line %d: remove one", name, listedOn[matches[0]])
		}
		p := point(r, "lat", "lon")
		pose := readPose(r, p)
		if r.Err() != nil {
			return nil, r.Err()
		}
		listedOn[matches[0]] = r.Line
		stills = append(stills, flight.Still{Name: filepath.Base(matches[0]), Path: matches[0], Position: p, Pose: pose})
	}
	slices.SortFunc(stills, func(a, b flight.Still) int { return sortorder.NaturalCompare(a.Name, b.Name) })
	return stills, nil
}

// imageIndex has the paths of images by their names in lower case, with and without the extension.
type imageIndex map[string][]string

func indexImages(paths []string) imageIndex {
	index := imageIndex{}
	for _, path := range paths {
		name := strings.ToLower(filepath.Base(path))
		for _, key := range []string{name, strings.TrimSuffix(name, filepath.Ext(name))} {
			index[key] = append(index[key], path)
		}
	}
	return index
}

// find returns the image with exactly that name or, failing that, those that have it in any case and with any extension.
func (x imageIndex) find(name string) []string {
	matches := x[strings.ToLower(name)]
	if i := slices.IndexFunc(matches, func(path string) bool { return filepath.Base(path) == name }); i >= 0 {
		return matches[i : i+1]
	}
	return matches
}

// Images returns the paths of the JPEG and PNG files in a folder, with frame9
// before frame10.
func Images(dir string) ([]string, error) {
	images, _, err := ListImages(dir)
	if err == nil && len(images) == 0 {
		err = exit.Errorf(exit.Usage, "%s holds no .jpg or .png file", dir)
	}
	return images, err
}

// ListImages is Images for a folder that may have none. It also names its other files, but for hidden ones.
func ListImages(dir string) (images, others []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		switch name := strings.ToLower(entry.Name()); {
		case entry.IsDir() || name[0] == '.':
		case slices.Contains([]string{".jpg", ".jpeg", ".png"}, filepath.Ext(name)):
			images = append(images, filepath.Join(dir, entry.Name()))
		default:
			others = append(others, entry.Name())
		}
	}
	slices.SortFunc(images, sortorder.NaturalCompare)
	return images, others, exit.With(exit.Usage, err)
}

// WriteTruth writes the stills' coordinates.csv.
func WriteTruth(w io.Writer, stills []flight.Still) error {
	rows := [][]string{{"image", "lat", "lon"}}
	if slices.ContainsFunc(stills, func(s flight.Still) bool { return s.Pose != nil }) {
		for _, column := range truthColumns[len(rows[0]):] {
			rows[0] = append(rows[0], column.Name)
		}
	}
	for _, still := range stills {
		cells := append(make([]string, 0, len(truthColumns)), still.Name, decimal(still.Position.Lat), decimal(still.Position.Lon))
		if p := still.Pose; p != nil {
			cells = append(cells, decimal(p.AltM), decimal(p.RelativeAltM), decimal(p.RollDeg), decimal(p.PitchDeg), decimal(p.HeadingDeg))
		}
		rows = append(rows, cells[:len(rows[0])])
	}
	return csv.NewWriter(w).WriteAll(rows)
}
