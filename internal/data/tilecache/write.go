package tilecache

import (
	"cmp"
	"crypto/sha256"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
)

// entry is a row of the manifest, and a tile's sidecar.
type entry struct {
	Zoom           int     `json:"zoom_level"`
	X              int     `json:"tile_x"`
	Y              int     `json:"tile_y"`
	Captured       string  `json:"capture_date"`
	Source         string  `json:"source"`
	MetresPerPixel float64 `json:"m_per_px"`
	Path           string  `json:"jpeg_path"`
	SHA256         string  `json:"content_hash"`
	Provenance     string  `json:"provenance"`
}

// Writer writes tiles and their manifest into an empty folder. It is safe for concurrent use.
type Writer struct {
	Dir string

	descriptors string // where those of the index came from; empty without an index
	mu          sync.Mutex
	entries     []entry
}

// Add writes a tile from its JPEG. A tile without MetresPerPixel gets that of its size and place.
func (w *Writer) Add(tile flight.Tile, picture Picture) error {
	// The tile may come from a cache of ours, whose descriptor is not carried over.
	provenance := strings.NewReplacer("+"+syntheticDescriptor, "", "+"+suppliedDescriptor, "").Replace(cmp.Or(tile.Provenance, suppliedTile))
	if w.descriptors != "" {
		provenance += "+" + w.descriptors
	}
	e := entry{
		tile.Zoom, tile.X, tile.Y, tile.Captured.Format(time.DateOnly), tile.Source,
		cmp.Or(tile.MetresPerPixel, MetresPerPixel(tile.TileID, picture.Side)),
		"tiles/" + name(tile.TileID) + ".jpg", fmt.Sprintf("%x", sha256.Sum256(picture.JPEG)), provenance,
	}
	w.mu.Lock()
	w.entries = append(w.entries, e)
	count := len(w.entries)
	w.mu.Unlock()
	if count > MaxTiles {
		return exit.Errorf(exit.Usage, "more than %d tiles", MaxTiles)
	}
	sidecar, err := json.Marshal(e)
	if err != nil {
		return err
	}
	path := filepath.Join(w.Dir, e.Path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(path, picture.JPEG, 0o644), os.WriteFile(sidecarOf(path), append(sidecar, '\n'), 0o644))
}

func sidecarOf(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) + ".json" }

// Finish writes the manifest, after the last Add has returned.
func (w *Writer) Finish() error {
	slices.SortFunc(w.entries, func(a, b entry) int { return cmp.Or(a.Zoom-b.Zoom, a.X-b.X, a.Y-b.Y) })
	return disk.Create(filepath.Join(w.Dir, ManifestFile), func(file io.Writer) error {
		out := csv.NewWriter(file)
		var header []string
		for _, column := range manifestColumns {
			header = append(header, column.Name)
		}
		_ = out.Write(header) // Error reports the first failure
		for _, e := range w.entries {
			_ = out.Write([]string{
				strconv.Itoa(e.Zoom), strconv.Itoa(e.X), strconv.Itoa(e.Y), e.Captured, e.Source,
				strconv.FormatFloat(e.MetresPerPixel, 'f', -1, 64), e.Path, e.SHA256, e.Provenance,
			})
		}
		out.Flush()
		return out.Error()
	})
}
