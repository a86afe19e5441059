package scan

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
)

// The limits that keep a compression bomb from taking the machine. A file that
// passes one counts as not scanned.
const (
	maxDepth     = 4
	maxExpansion = 200     // times the file's size,
	minAllowance = 1 << 30 // or this many bytes if that is more
	maxNestedZip = 64 << 20
)

var errBomb = fmt.Errorf("it unpacks to more than 1 GiB and %d times its size", maxExpansion)

// headSize covers the magic numbers of packing.
const headSize = 265

// packing names the format that data starts with, or "".
func packing(head []byte) string {
	for _, format := range []struct {
		name, magic string
		at          int
	}{
		{"gzip", "\x1f\x8b\x08", 0}, {"zip", "PK\x03\x04", 0}, {"bzip2", "1AY&SY", 4},
		{"tar", "ustar\x00", 257}, {"tar", "ustar  \x00", 257},
		{"zstd", "\x28\xb5\x2f\xfd", 0}, {"xz", "\xfd7zXZ\x00", 0}, {"lz4", "\x04\x22\x4d\x18", 0}, {"7z", "7z\xbc\xaf\x27\x1c", 0},
	} {
		if bytes.HasPrefix(head[min(format.at, len(head)):], []byte(format.magic)) {
			return format.name
		}
	}
	return ""
}

// unpacker scans what one packed file holds.
type unpacker struct {
	*job
	path      string
	allowance int64
}

// unpack scans the contents of r, which is packed in format and lies in the layers outside.
func (u *unpacker) unpack(format string, r io.Reader, outside []string) error {
	if len(outside) == maxDepth {
		return fmt.Errorf("it is packed more than %d layers deep", maxDepth)
	}
	inside := func(member string) []string {
		return append(outside[:len(outside):len(outside)], strings.TrimSpace(format+" "+member))
	}
	switch format {
	case "gzip":
		contents, err := gzip.NewReader(r)
		if err != nil {
			return err
		}
		return u.member(contents, inside(""))
	case "bzip2":
		return u.member(bzip2.NewReader(r), inside(""))
	case "tar":
		return u.untar(r, inside)
	case "zip":
		return u.unzip(r, inside)
	}
	return fmt.Errorf("%s cannot be unpacked: use gzip, or no compression", format)
}

// untar looks only for members that are packed again: the rest is plain in the archive.
func (u *unpacker) untar(r io.Reader, inside func(string) []string) error {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		contents := bufio.NewReader(limited{archive, u})
		if head, _ := contents.Peek(headSize); packing(head) != "" {
			if err := u.unpack(packing(head), contents, inside(header.Name)); err != nil {
				return err
			}
		}
	}
}

func (u *unpacker) unzip(r io.Reader, inside func(string) []string) error {
	whole, ok := r.(*io.SectionReader)
	if !ok {
		data, err := io.ReadAll(io.LimitReader(r, maxNestedZip+1))
		if err != nil {
			return err
		} else if len(data) > maxNestedZip {
			return errors.New("it holds a zip file of more than 64 MiB")
		}
		whole = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	}
	archive, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return err
	}
	for _, file := range archive.File {
		contents, err := file.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(u.member(contents, inside(file.Name)), contents.Close()); err != nil {
			return err
		}
	}
	return nil
}

// member scans unpacked bytes and, when they are packed again, what they hold.
func (u *unpacker) member(r io.Reader, layers []string) error {
	buffered := bufio.NewReader(limited{r, u})
	head, err := buffered.Peek(headSize)
	search := func(r io.Reader) error {
		places, err := u.matcher.read(u.ctx, r, piece{last: true})
		u.found(u.path, strings.Join(layers, " > "), places)
		return err
	}
	format := packing(head)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return errors.Join(search(bytes.NewReader(head)), err)
	case format == "":
		return search(buffered)
	}
	// The packed bytes are searched too, as they pass: names and comments are plain there.
	passed, pass := io.Pipe()
	searched := make(chan error)
	go func() {
		err := search(passed)
		passed.CloseWithError(err)
		searched <- err
	}()
	err = u.unpack(format, io.TeeReader(buffered, pass), layers)
	_, restErr := io.Copy(pass, buffered)
	pass.CloseWithError(restErr)
	if searchErr := <-searched; err == nil {
		return searchErr
	}
	return err
}

// limited spends the unpacker's allowance.
type limited struct {
	io.Reader
	u *unpacker
}

func (l limited) Read(p []byte) (int, error) {
	if l.u.allowance < 0 {
		return 0, errBomb
	}
	n, err := l.Reader.Read(p)
	l.u.allowance -= int64(n)
	return n, err
}
