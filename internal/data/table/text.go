package table

import (
	"io"
	"os"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tierloop/internal/base/exit"
)

// decoded is a file's text as UTF-8 without a byte order mark.
func decoded(file io.Reader) io.Reader {
	return transform.NewReader(file, textunicode.BOMOverride(transform.Nop))
}

// ReadText returns the whole of a small text file as UTF-8, however an editor encoded it.
func ReadText(path string, limitMiB int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(decoded(file), int64(limitMiB)<<20+1))
	if len(text) > limitMiB<<20 {
		return nil, exit.Errorf(exit.Usage, "%s is larger than %d MiB", path, limitMiB)
	}
	return text, exit.With(exit.Usage, err)
}
