package judge

import (
	"bytes"
	"encoding/base64"
	"image"
	_ "image/jpeg" // for DecodeConfig
	_ "image/png"
	"io"
	"io/fs"

	"tierloop/e2e"
)

// Gibibyte is in bytes.
const Gibibyte = 1 << 30

// scanned is how much of each file is searched for pictures.
const scanned = 64 << 20

// Files gives the size of each regular file in the FDR's folder.
func Files(t *e2e.T) (folder fs.FS, sizes map[string]int64) {
	folder, sizes = t.SUT().FDR(), map[string]int64{}
	t.Must(fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			sizes[name] = info.Size()
		}
		return err
	}))
	return folder, sizes
}

// Kept is a picture in the FDR's folder.
type Kept struct {
	File          string
	Width, Height int
	Bytes         int // as stored
}

// KeptPictures finds JPEG and PNG pictures in the FDR's files, whatever their names, raw or in base64.
func KeptPictures(t *e2e.T) (kept []Kept) {
	folder, sizes := Files(t)
	for name := range sizes {
		file, err := folder.Open(name)
		t.Must(err)
		data, err := io.ReadAll(io.LimitReader(file, scanned))
		_ = file.Close()
		t.Must(err)
		kept = append(kept, picturesIn(name, data)...)
	}
	return kept
}

func picturesIn(name string, data []byte) (kept []Kept) {
	for _, form := range []struct {
		start, end string
		base64     bool
	}{{"\xff\xd8\xff", "\xff\xd9", false}, {"\x89PNG", "IEND", false}, {"/9j/", `"`, true}, {"iVBORw0KGgo", `"`, true}} {
		for rest := data; ; {
			start := bytes.Index(rest, []byte(form.start))
			if start < 0 {
				break
			}
			var picture []byte
			picture, rest, _ = bytes.Cut(rest[start:], []byte(form.end))
			var content io.Reader = bytes.NewReader(picture)
			if form.base64 {
				content = base64.NewDecoder(base64.StdEncoding, content)
			}
			if header, _, err := image.DecodeConfig(content); err == nil {
				kept = append(kept, Kept{name, header.Width, header.Height, len(picture)})
			}
		}
	}
	return kept
}
