package disk

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
)

// PartialSuffix ends the name of a file that Replace is still writing.
const PartialSuffix = ".partial"

// Replace leaves readers either the old content or all of the new.
func Replace(path string, mode fs.FileMode, write func(io.Writer) error) error {
	file, err := os.OpenFile(path+PartialSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 64<<10)
	if err = errors.Join(write(out), out.Flush(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
