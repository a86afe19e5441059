package placeholder

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A frame is one file from FRAME_DIR.
type frame struct {
	number      int
	jpeg        []byte
	at, arrived float64 // on the SUT's clock
}

// comment returns the comment segment that follows the JPEG's first marker, and what comes after it.
func (f frame) comment() (comment, rest []byte) {
	if len(f.jpeg) < 6 || !bytes.HasPrefix(f.jpeg, []byte{0xFF, 0xD8, 0xFF, 0xFE}) {
		return nil, f.jpeg
	}
	end := min(max(4+int(binary.BigEndian.Uint16(f.jpeg[4:])), 6), len(f.jpeg))
	return f.jpeg[6:end], f.jpeg[end:]
}

// bootTime is the capture time, in seconds on the autopilot's clock.
func (f frame) bootTime() (float64, bool) {
	comment, _ := f.comment()
	digits, ok := strings.CutPrefix(string(comment), "time_boot_us=")
	micros, err := strconv.ParseInt(digits, 10, 64)
	return float64(micros) / 1e6, ok && err == nil
}

// content is the file without its capture time.
func (f frame) content() []byte {
	_, rest := f.comment()
	return rest
}

// frameFolder reads the frames that appear in a folder, each once. It leaves
// those that were there before the SUT started, which are of unknown age.
type frameFolder struct {
	log             *log.Logger
	dir             string
	last            int
	begun           bool
	changed, listed time.Time
}

// upTo returns the frame of a number, if that is new.
func (d *frameFolder) upTo(number int) []frame {
	old := !d.begun || number <= d.last
	d.begun, d.last = true, number
	if old || d.dir == "" {
		return nil
	}
	return d.read(nil, number, fmt.Sprintf("%08d.jpg", number))
}

func (d *frameFolder) read(frames []frame, number int, name string) []frame {
	data, err := os.ReadFile(filepath.Join(d.dir, name))
	if err != nil {
		d.log.Printf("skipping frame %d: %v", number, err)
		return frames
	}
	return append(frames, frame{number: number, jpeg: data})
}

// poll works on every kind of mount. Listing is the costly part, so it waits for
// the folder's time to change. Two changes can share one tick of the file
// system's clock, so it also lists when a quarter of a second has passed.
func (d *frameFolder) poll(now time.Time) (frames []frame) {
	first := !d.begun
	if d.begun = true; first {
		d.last = -1
	}
	info, err := os.Stat(d.dir)
	if err != nil || info.ModTime().Equal(d.changed) && now.Sub(d.listed) < 250*time.Millisecond {
		return nil
	}
	d.changed, d.listed = info.ModTime(), now
	entries, _ := os.ReadDir(d.dir) // the next round tries again
	for _, entry := range slices.Backward(entries) {
		number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name())))
		if err != nil {
			continue
		}
		if first {
			d.last = number
		}
		if number <= d.last || len(frames) == lag { // after a stall, older ones are of no use
			break
		}
		frames = d.read(frames, number, entry.Name())
	}
	if len(frames) > 0 {
		d.last = frames[0].number
	}
	slices.Reverse(frames)
	return frames
}
