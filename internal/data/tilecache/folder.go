package tilecache

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
)

var (
	columnPath = regexp.MustCompile(`^(|.*/)(\d{1,2})/(\d{1,8})/([^/]+)$`)
	tileName   = regexp.MustCompile(`(?i)^(\d{1,8})(?:@\dx)?\.(?:jpe?g|png|webp)$`)
	// besideTiles are files that tools write next to a tile, and that hold no picture.
	besideTiles = regexp.MustCompile(`(?i)\.(?:json|xml|kml|wld|[jp]gw|db|ini|txt)$`)
)

// Folder is what a folder of a user's tiles holds.
type Folder struct {
	Tiles  []flight.Tile // rows count from the north, whatever their files are called
	TMS    bool          // in their files' names, rows count from the south
	Others []string      // the files that are not tiles, but for hidden ones and those that describe a tile
}

// Supplied returns the tiles of ReadFolder.
func Supplied(dir string, captured time.Time) ([]flight.Tile, error) {
	folder, err := ReadFolder(dir, captured, false)
	return folder.Tiles, err
}

// ReadFolder finds a user's own tiles: those that the manifest in dir lists or,
// without one, every ZOOM/X/Y.jpg, .png and .webp below dir, dated captured.
// Their rows count from the south if tms is set or the folder says so.
func ReadFolder(dir string, captured time.Time, tms bool) (f Folder, err error) {
	if _, err := os.Stat(filepath.Join(dir, ManifestFile)); err == nil {
		f.Tiles, err = Read(dir)
		return f, err
	} else if errors.Is(err, syscall.ENOTDIR) {
		return f, exit.Errorf(exit.Usage, "%s is a file, want a folder of tiles%s", dir, importCommand(dir))
	}
	found, fromSouth := map[flight.TileID]string{}, map[string]bool{}
	err = disk.EachFile(dir, func(file, name string) error {
		parts := columnPath.FindStringSubmatch(name)
		switch {
		case strings.Contains("/"+name, "/.") || strings.HasPrefix(name, "__MACOSX/"), parts != nil && besideTiles.MatchString(name):
			return nil
		case parts == nil:
			f.Others = append(f.Others, name)
			return nil
		case !tileName.MatchString(parts[4]):
			return fmt.Errorf("%s lies among the tiles, and is not Y.jpg, Y.png or Y.webp: convert or remove it", name)
		}
		number := func(digits string) int { n, _ := strconv.Atoi(digits); return n }
		id := flight.TileID{Zoom: number(parts[2]), X: number(parts[3]), Y: number(tileName.FindStringSubmatch(parts[4])[1])}
		if err := CheckID(id); err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
		top := parts[1]
		if _, ok := fromSouth[top]; !ok {
			fromSouth[top] = tms || saysTMS(filepath.Join(dir, top))
		}
		if fromSouth[top] {
			id, f.TMS = FlipRow(id), true
		}
		if found[id] != "" {
			return fmt.Errorf("%s and %s are the same tile: remove one", found[id], name)
		} else if len(found) == MaxTiles {
			return fmt.Errorf("more than %d tiles", MaxTiles)
		}
		found[id] = name
		f.Tiles = append(f.Tiles, flight.Tile{TileID: id, Captured: captured, Source: "unknown", Path: file})
		return nil
	})
	if err == nil && len(f.Tiles) == 0 {
		err = fmt.Errorf("no %s and no ZOOM/X/Y.jpg, .png or .webp%s", ManifestFile, importHint(dir, f.Others))
	}
	if err != nil {
		return Folder{}, exit.Errorf(exit.Usage, "tiles in %s: %w", dir, err)
	}
	return f, nil
}

// saysTMS looks for what gdal2tiles, MapTiler and mb-util leave beside the zoom folders, or beside a folder "tiles" of them.
func saysTMS(dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, "tilemapresource.xml")); err == nil {
		return true
	}
	var metadata struct{ Scheme string }
	if data, err := disk.ReadStart(filepath.Join(dir, "metadata.json"), 1<<20); err == nil && json.Unmarshal(data, &metadata) == nil {
		return strings.EqualFold(metadata.Scheme, "tms")
	}
	return filepath.Base(dir) == "tiles" && saysTMS(filepath.Dir(dir))
}

// FlipRow turns a TMS tile into the XYZ one, and back.
func FlipRow(id flight.TileID) flight.TileID {
	id.Y = 1<<id.Zoom - 1 - id.Y
	return id
}

// CheckID refuses a square that is not on the map. Its error follows the tile's name.
func CheckID(id flight.TileID) error {
	if id.Zoom < 0 || id.Zoom > MaxZoom || min(id.X, id.Y) < 0 || max(id.X, id.Y) >= 1<<id.Zoom {
		return fmt.Errorf("is not a tile: the zoom is at most %d, and at zoom %d, X and Y are under 2^%[2]d", MaxZoom, id.Zoom)
	}
	return nil
}

// importHint names the command for the first of the files in dir that is imagery.
func importHint(dir string, names []string) string {
	for _, name := range names {
		switch strings.ToLower(path.Ext(name)) {
		case ".tif", ".tiff", ".mbtiles", ".jp2", ".gpkg", ".vrt":
			return importCommand(filepath.Join(dir, name))
		}
	}
	return ""
}

func importCommand(source string) string {
	return fmt.Sprintf("\n  make a tile cache with: tierloop import map %q --out DIR", source)
}
