package disk

import (
	"errors"
	"os"
)

// Nameless returns a temporary file that lasts only while it is open.
func Nameless() (*os.File, error) {
	file, err := os.CreateTemp("", "tierloop-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
