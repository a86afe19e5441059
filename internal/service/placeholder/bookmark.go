package placeholder

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"tierloop/e2e/geo"
)

// A bookmark is the file, beside the FDR, that carries the last position over a restart.
type bookmark struct {
	geo.Point
	Time      time.Time `json:"time"`
	GroundAlt float64   `json:"ground_alt_m"`
}

const bookmarkName = "last-position"

// readBookmark returns nil unless an earlier start left a whole one.
func readBookmark(dir string) *bookmark {
	file, err := os.Open(filepath.Join(dir, bookmarkName))
	if err != nil {
		return nil
	}
	defer file.Close()
	var b bookmark
	if dir == "" || json.NewDecoder(file).Decode(&b) != nil || !b.Valid() {
		return nil
	}
	return &b
}

// write overwrites the file without truncating it, which on some file systems
// waits for the disk. A full disk must not stop the flight.
func (b bookmark) write(dir string) {
	if file, err := os.OpenFile(filepath.Join(dir, bookmarkName), os.O_WRONLY|os.O_CREATE, 0o644); err == nil {
		_ = json.NewEncoder(file).Encode(b)
		_ = file.Close()
	}
}
