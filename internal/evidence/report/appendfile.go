package report

import (
	"bytes"
	"errors"
	"io"
	"os"

	"tierloop/internal/base/disk"
)

// appendFile is a file that only ever holds whole records. What cannot be written
// waits in memory for the next try. A nil appendFile discards.
type appendFile struct {
	file    *os.File
	size    int64
	waiting bytes.Buffer
}

func newAppendFile(path string, start func(io.Writer) error) (*appendFile, error) {
	if err := disk.Replace(path, 0o666, start); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	f := &appendFile{file: file}
	f.size, err = file.Seek(0, io.SeekEnd)
	return f, err
}

func (f *appendFile) add(write func(io.Writer) error) error {
	if f == nil {
		return nil
	}
	return errors.Join(write(&f.waiting), f.flush())
}

func (f *appendFile) flush() error {
	if f == nil || f.waiting.Len() == 0 {
		return nil
	}
	n, err := f.file.WriteAt(f.waiting.Bytes(), f.size)
	if err != nil {
		return errors.Join(err, f.file.Truncate(f.size))
	}
	f.size += int64(n)
	f.waiting.Reset()
	return nil
}

func (f *appendFile) close() error {
	if f == nil {
		return nil
	}
	return f.file.Close()
}
