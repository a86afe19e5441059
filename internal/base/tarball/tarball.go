// Package tarball writes tar streams, with one call for each entry.
package tarball

import (
	"archive/tar"
	"io"
	"os"
)

// Writer keeps its first error, does nothing after it, and returns it from Close.
type Writer struct {
	archive *tar.Writer
	err     error
}

// NewWriter starts a stream.
func NewWriter(w io.Writer) *Writer { return &Writer{archive: tar.NewWriter(w)} }

// Add adds an entry. content writes its header.Size bytes, and is nil for a folder or a link.
func (w *Writer) Add(header tar.Header, content func(io.Writer) error) {
	if w.err == nil {
		w.err = w.archive.WriteHeader(&header)
	}
	if w.err == nil && content != nil {
		w.err = content(w.archive)
	}
}

// Bytes adds a file that holds content.
func (w *Writer) Bytes(header tar.Header, content []byte) {
	header.Size = int64(len(content))
	w.Add(header, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}

// File adds a copy of the file at path, as long as it is when opened.
func (w *Writer) File(header tar.Header, path string) {
	if w.err != nil {
		return
	}
	var file *os.File
	if file, w.err = os.Open(path); w.err != nil {
		return
	}
	defer file.Close()
	var info os.FileInfo
	if info, w.err = file.Stat(); w.err != nil {
		return
	}
	header.Size = info.Size()
	w.Add(header, func(out io.Writer) error {
		_, err := io.CopyN(out, file, header.Size)
		return err
	})
}

// Close ends the stream.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	return w.archive.Close()
}
