package input

import (
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tierloop/e2e/flight"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/data/table"
)

var truthColumns = []table.Column{
	{Name: "image", Aliases: []string{"image_name", "filename", "file", "name", "photo"}},
	{Name: "lat", Aliases: []string{"expected_lat", "latitude", "lat_deg", "latitude_deg"}},
	{Name: "lon", Aliases: []string{"expected_lon", "longitude", "lng", "long", "lon_deg", "longitude_deg"}},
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
	listedOn := map[string]int{}
	for r, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		name := r.Text("image")
		matches := named(images, name[strings.LastIndexAny(name, `/\`)+1:])
		switch {
		case len(matches) == 0:
			r.Failf("there is no image %.80q in %s", name, dir)
		case len(matches) > 1:
			r.Failf("%q could be %s or %s: give the whole name", name, matches[0], matches[1])
		case listedOn[matches[0]] > 0:
			r.Failf("%s is also on line %d: remove one", name, listedOn[matches[0]])
		}
		p := point(r, "lat", "lon")
		if r.Err() != nil {
			return nil, r.Err()
		}
		listedOn[matches[0]] = r.Line
		stills = append(stills, flight.Still{Name: filepath.Base(matches[0]), Path: matches[0], Position: p})
	}
	slices.SortFunc(stills, func(a, b flight.Still) int { return text.Natural(a.Name, b.Name) })
	return stills, nil
}

// named finds a name as it is or, failing that, in any case and with any extension.
func named(images []string, name string) (matches []string) {
	for _, path := range images {
		base := filepath.Base(path)
		if base == name {
			return []string{path}
		}
		if strings.EqualFold(base, name) || strings.EqualFold(strings.TrimSuffix(base, filepath.Ext(base)), name) {
			matches = append(matches, path)
		}
	}
	return matches
}

// Images returns the paths of the JPEG and PNG files in a folder, with frame9
// before frame10.
func Images(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	var paths []string
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if !entry.IsDir() && name[0] != '.' && slices.Contains([]string{".jpg", ".jpeg", ".png"}, filepath.Ext(name)) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	if len(paths) == 0 {
		return nil, exit.Errorf(exit.Usage, "%s holds no .jpg or .png file", dir)
	}
	slices.SortFunc(paths, text.Natural)
	return paths, nil
}

// WriteTruth writes the stills' coordinates.csv.
func WriteTruth(w io.Writer, stills []flight.Still) error {
	rows := [][]string{{"image", "lat", "lon"}}
	for _, still := range stills {
		rows = append(rows, []string{still.Name, decimal(still.Position.Lat), decimal(still.Position.Lon)})
	}
	return csv.NewWriter(w).WriteAll(rows)
}
