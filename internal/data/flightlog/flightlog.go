// Package flightlog reads an autopilot's log (a tlog, an ArduPilot DataFlash
// log, or a viewer's CSV export of either) as the rows of a flight. There is a
// row for each sample of the IMU, and all else is interpolated to its time.
package flightlog

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/base/exit"
)

const (
	// MaxGap is the longest time over which a value is interpolated.
	MaxGap = 5 * time.Second
	// AirborneM is the height above home from which the aircraft counts as flying.
	AirborneM = 5

	maxSamples  = 16_000_000 // of all sources together, at 56 bytes each
	maxSessions = 1000
)

// Log is one vehicle's data between two restarts of its autopilot.
type Log struct {
	Rows  []flight.Row // At counts from the first sample of the IMU. Where a position is lacking, so are rows.
	Notes []string     // which messages were used, and what was passed over
}

// Read finds a log's format from its content and its name. Errors are usage errors.
func Read(ctx context.Context, path string) (Log, error) {
	file, err := os.Open(path)
	if err != nil {
		return Log{}, exit.With(exit.Usage, err)
	}
	defer file.Close()
	start := make([]byte, 512)
	n, _ := file.ReadAt(start, 0) // the reader meets the same error
	start = start[:n]

	c := &collector{ctx: ctx, current: map[int]*session{}}
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case bytes.HasPrefix(start, []byte("ULog")):
		err = fmt.Errorf("it is a PX4 ULog: give the ground station's tlog of that flight")
	case bytes.HasPrefix(start, []byte("FMT,")):
		err = fmt.Errorf("it is a DataFlash log as text: give the .bin that it was made from")
	case bytes.HasPrefix(start, []byte{head1, head2}), extension == ".bin" && !bytes.HasPrefix(start, []byte{0}):
		err = c.readDataFlash(file)
	case extension == ".tlog", bytes.HasPrefix(start, []byte{0}): // a tlog starts with a time
		err = c.readTlog(file)
	default:
		if err := c.readCSV(path); err != nil {
			return Log{}, exit.With(exit.Usage, err) // it names the file
		}
	}
	var log Log
	if err == nil {
		log, err = c.choose()
	}
	if err != nil {
		return Log{}, exit.Errorf(exit.Usage, "%s: %w", path, err)
	}
	return log, nil
}

// values are those of one message, in the order of its source's fields.
type values [6]float64

type sample struct {
	ms float64 // on the autopilot's clock
	values
}

// session holds the samples of each source, in order of time.
type session struct {
	series [len(sources)][]sample
	nowMS  float64 // the last time that a message had
}

// collector sorts samples by vehicle and by restart.
type collector struct {
	ctx      context.Context
	sessions []*session
	current  map[int]*session // by vehicle
	samples  int
	notes    []string
}

// noTime stands for the time of a message that has none.
const noTime = -1

// add takes a message's values in the log's own units.
func (c *collector) add(vehicle, source int, ms float64, v values) error {
	s := c.current[vehicle]
	timed := ms >= 0 && ms < 1e12 // beyond that, it is a date
	// Messages may come out of order, and twice over two links, but not by this much.
	const restartMS = 10_000
	if s == nil || timed && ms < s.nowMS-restartMS {
		if len(c.sessions) == maxSessions {
			return fmt.Errorf("its clock goes back more than %d times", maxSessions)
		}
		s = new(session)
		c.sessions, c.current[vehicle] = append(c.sessions, s), s
	}
	if timed {
		s.nowMS = ms
	}
	if series := s.series[source]; len(series) > 0 && s.nowMS <= series[len(series)-1].ms || !sources[source].convert(&v) {
		return nil
	}
	s.series[source] = append(s.series[source], sample{s.nowMS, v})
	if c.samples++; c.samples > maxSamples {
		return fmt.Errorf("it has more than %d samples: cut it", maxSamples)
	} else if c.samples%4096 == 0 {
		return c.ctx.Err()
	}
	return nil
}

// choose returns the session that was longest in the air.
func (c *collector) choose() (best Log, err error) {
	err = fmt.Errorf("it has no message of an autopilot: want a tlog, a DataFlash log or a CSV export")
	longest, usable := time.Duration(-1), 0
	for _, s := range c.sessions {
		log, errRows := s.log()
		if errRows != nil {
			err = errRows
			continue
		}
		usable++
		var airborne time.Duration
		for _, part := range Parts(log.Rows, AirborneM) {
			airborne += part[len(part)-1].At - part[0].At
		}
		if airborne > longest {
			best, longest = log, airborne
		}
	}
	if usable == 0 {
		return Log{}, err
	} else if usable > 1 {
		c.notes = append(c.notes, fmt.Sprintf("it holds %d vehicles or starts of the autopilot: the one that flew longest is used", usable))
	}
	best.Notes = slices.Concat(best.Notes, c.notes)
	return best, nil
}

// Parts returns the runs of two or more rows that have no gap, and are at least
// so high above home. A short dip below that does not end one.
func Parts(rows []flight.Row, heightM float64) (parts [][]flight.Row) {
	const longestDip = 10 * time.Second
	first, last := -1, -1 // of the run's high rows
	for i := range len(rows) + 1 {
		if first >= 0 && (i == len(rows) || rows[i].At-rows[i-1].At > MaxGap || rows[i].At-rows[last].At > longestDip) {
			if last > first {
				parts = append(parts, rows[first:last+1])
			}
			first = -1
		}
		if i < len(rows) && rows[i].RelativeAltM >= heightM {
			if last = i; first < 0 {
				first = i
			}
		}
	}
	return parts
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
