package scan

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// segmentSize is one core's share of a large file at a time.
const segmentSize = 16 << 20

// job is one scan of a folder.
type job struct {
	ctx     context.Context
	matcher *Matcher
	root    *os.Root

	mu     sync.Mutex
	result Result
}

// Dir scans every file below dir, and every name. It follows no link, and opens
// nothing but regular files. Entries for which skip, which may be nil, returns
// true are left out.
func (m *Matcher) Dir(ctx context.Context, dir string, skip func(path string) bool) (Result, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Result{}, err
	}
	defer root.Close()
	j := &job{ctx: ctx, matcher: m, root: root}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	j.walk(".", skip, func(work func()) { workers.Go(func() error { work(); return nil }) })
	_ = workers.Wait()
	if ctx.Err() != nil {
		return Result{}, ctx.Err()
	}
	j.finish()
	return j.result, nil
}

// walk is not fs.WalkDir, which refuses names that are not UTF-8.
func (j *job) walk(dir string, skip func(string) bool, start func(func())) {
	folder, err := j.root.Open(dir)
	if err != nil {
		j.failed(dir, err)
		return
	}
	entries, err := folder.ReadDir(-1)
	j.failed(dir, errors.Join(err, folder.Close()))
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if j.ctx.Err() != nil || skip != nil && skip(name) {
			continue
		}
		j.text(name, inName, entry.Name())
		switch mode := entry.Type(); {
		case mode.IsDir():
			j.walk(name, skip, start)
		case mode.IsRegular():
			j.failed(name, j.file(name, entry, start))
		case mode&fs.ModeSymlink != 0:
			j.failed(name, j.link(name))
		default:
			j.failed(name, errors.New("it is not a regular file"))
		}
	}
}

// link accepts a link whose target is scanned in its own right. Whatever
// uploads the folder may follow any other.
func (j *job) link(name string) error {
	target, err := j.root.Readlink(name)
	if err != nil {
		return err
	}
	j.text(name, inLink, target)
	if _, err := j.root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.New("it is a link that leads out of the folder, or in a circle")
	}
	return nil
}

func (j *job) text(name, where, text string) {
	_, hits := j.matcher.Redact(text)
	for _, hit := range hits {
		j.found(name, where, []place{{Hit: hit}})
	}
}

func (j *job) file(name string, entry fs.DirEntry, start func(func())) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	j.result.Files++
	j.result.Bytes += info.Size()
	for offset := int64(0); offset < info.Size() && j.ctx.Err() == nil; offset += segmentSize {
		start(func() { j.failed(name, j.segment(name, offset, info.Size())) })
	}
	return nil
}

// open does not wait, should a pipe have taken the file's place.
func (j *job) open(name string) (*os.File, error) {
	return j.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (j *job) segment(name string, offset, size int64) error {
	file, err := j.open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	length := segmentSize + int64(j.matcher.overlap)
	places, err := j.matcher.read(j.ctx, io.NewSectionReader(file, offset, length), piece{offset, offset+length >= size})
	j.found(name, "", places)
	if err != nil || offset > 0 {
		return err
	}
	var head [headSize]byte
	n, _ := file.ReadAt(head[:], 0) // these bytes have just been read
	if format := packing(head[:n]); format != "" {
		u := &unpacker{j, name, max(minAllowance, maxExpansion*size)}
		return u.unpack(format, io.NewSectionReader(file, 0, size), nil)
	}
	return nil
}
