package report

import (
	"bytes"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"tierloop/internal/base/disk"
)

// journal is a file that only ever holds whole records. What cannot be written
// waits in memory for the next try. A nil journal discards.
type journal struct {
	file    *os.File
	size    int64
	waiting bytes.Buffer
}

func newJournal(path string, start func(io.Writer) error) (*journal, error) {
	if err := disk.Replace(path, 0o666, start); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	j := &journal{file: file}
	j.size, err = file.Seek(0, io.SeekEnd)
	return j, err
}

func (j *journal) add(write func(io.Writer) error) error {
	if j == nil {
		return nil
	}
	return errors.Join(write(&j.waiting), j.flush())
}

func (j *journal) flush() error {
	if j == nil || j.waiting.Len() == 0 {
		return nil
	}
	n, err := j.file.WriteAt(j.waiting.Bytes(), j.size)
	if err != nil {
		return errors.Join(err, j.file.Truncate(j.size))
	}
	j.size += int64(n)
	j.waiting.Reset()
	return nil
}

func (j *journal) close() error {
	if j == nil {
		return nil
	}
	return j.file.Close()
}

// reserve is disk space held back for the reports, in case evidence fills the
// disk. Its files have no names, so even a kill gives the space back. It has
// two parts because what filled the disk may still be writing: one for the row
// that meets the full disk, and one for the end, when all else has stopped.
type reserve []*os.File

func newReserve(dir string, lines int) reserve {
	var r reserve
	zeros := make([]byte, 64<<10)
	for _, size := range []int{256 << 10, min(512<<10+lines*16<<10, 8<<20)} {
		file, err := os.CreateTemp(dir, "reserve-")
		if err != nil {
			break
		}
		r = append(r, file)
		for err = os.Remove(file.Name()); err == nil && size > 0; size -= len(zeros) {
			_, err = file.Write(zeros)
		}
		if err != nil {
			// On a disk this small, the reserve would itself be what fills it.
			r.release()
			break
		}
	}
	return r
}

func (r *reserve) releaseFirst() {
	if len(*r) > 1 {
		_ = (*r)[0].Close()
		*r = (*r)[1:]
	}
}

func (r *reserve) release() {
	for _, file := range *r {
		_ = file.Close()
	}
	*r = nil
}

var errLive = errors.New("the run is still going")

// lockFolder marks a folder as belonging to a live process, until the file is closed.
func lockFolder(dir string, patience time.Duration) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		// Any other error is a file system without locks, which must not stop a run.
		if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return folder, nil
		}
		if time.Now().After(deadline) {
			return nil, errors.Join(errLive, folder.Close())
		}
	}
}
