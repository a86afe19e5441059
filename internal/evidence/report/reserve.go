package report

import "os"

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
