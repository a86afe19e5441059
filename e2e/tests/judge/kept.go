package judge

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	_ "image/jpeg" // for DecodeConfig
	_ "image/png"
	"io"
	"io/fs"
	"testing/iotest"

	"tierloop/e2e"
)

// Gibibyte is in bytes.
const Gibibyte = 1 << 30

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
		found, err := picturesIn(name, file)
		_ = file.Close()
		t.Must(err)
		kept = append(kept, found...)
	}
	return kept
}

// window is how much of a file is searched at a time. As much again is read
// ahead, for the marks and headers that begin in it.
const window = 1 << 20

func picturesIn(name string, file io.Reader) (kept []Kept, err error) {
	searches := []*search{
		{start: "\xff\xd8\xff", end: "\xff\xd9"},
		{start: "\x89PNG", end: "IEND"},
		{start: "/9j/", end: `"`, base64: true},
		{start: "iVBORw0KGgo", end: `"`, base64: true},
	}
	for in := bufio.NewReaderSize(file, 2*window); ; {
		data, err := in.Peek(2 * window)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if len(data) == 0 {
			break
		}
		length := min(len(data), window)
		for _, s := range searches {
			s.scan(name, data, length)
		}
		_, _ = in.Discard(length) // it is in the buffer
	}
	for _, s := range searches {
		kept = append(kept, s.found...)
	}
	return kept, nil
}

// search finds the pictures of one format and encoding in a file, a window at a time.
type search struct {
	start, end string // the marks around a picture
	base64     bool

	found  []Kept
	inside bool // the last picture's end mark is still to come
	at     int  // where in the window to go on
}

// scan searches the window data[:length]. The next window starts where this one ends.
func (s *search) scan(name string, data []byte, length int) {
	for s.at < length {
		mark := s.start
		if s.inside {
			mark = s.end
		}
		skipped := bytes.Index(data[s.at:min(length+len(mark)-1, len(data))], []byte(mark))
		marked := skipped >= 0
		if !marked {
			skipped = length - s.at
		}
		s.at += skipped
		switch {
		case s.inside:
			s.found[len(s.found)-1].Bytes += skipped
			s.inside = !marked
		case marked:
			header, size, err := s.header(data[s.at:])
			if s.inside = err == nil; s.inside {
				s.found = append(s.found, Kept{name, header.Width, header.Height, size})
			} else {
				size = 1
			}
			s.at += size
		}
	}
	s.at -= length
}

// header decodes the header at the start of data, and says how many bytes it takes.
// An end mark within those is not the picture's: EXIF can hold a whole thumbnail.
func (s *search) header(data []byte) (header image.Config, size int, err error) {
	stored := bytes.NewReader(data)
	var content io.Reader = stored
	if s.base64 {
		content = base64.NewDecoder(base64.StdEncoding, stored)
	}
	header, _, err = image.DecodeConfig(iotest.OneByteReader(content)) // or it would read ahead
	return header, len(data) - stored.Len(), err
}
