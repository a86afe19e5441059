package page

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"tierloop/e2e/fdr"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/track"
)

// readBytes is how much of a log or an FDR is read for a flight that passed. An FDR can hold 64 GB.
const readBytes = 32 << 20

// sutLines places the SUT's log and FDR on a flight's time.
type sutLines struct {
	fsys     fs.FS
	dir      string // the row's
	clock    track.Clock
	length   time.Duration
	limit    int
	notes    []string
	unquoted []string
}

type sutLine struct {
	at   time.Duration
	text string
}

func lineTable(lines iter.Seq[sutLine], n int, focus time.Duration) table {
	return newTable(lines, n, focus, "text",
		func(_, l sutLine) sample[sutLine] {
			return sample[sutLine]{at: l.at, notable: alarming(l.text)}
		},
		func(l sutLine) []any {
			return []any{text.Cut(text.Line(spareDigits.ReplaceAllString(l.text, "$1")), 500)}
		})
}

// Seven decimals place a centimetre, and a record is easier to read without the rest.
var spareDigits = regexp.MustCompile(`(\d\.\d{7})\d{3,}`)

func alarming(line string) bool {
	line = strings.ToLower(line[:min(len(line), 100)])
	return strings.Contains(line, "warn") || strings.Contains(line, "error ") || strings.Contains(line, "error:") || strings.Contains(line, "panic")
}

// place leaves out the lines of a scenario's other flights.
func (s *sutLines) place(stamp time.Time) (at time.Duration, ok bool) {
	const margin = time.Minute
	at = s.clock.At(stamp)
	return at, -margin <= at && at <= s.length+margin
}

func (s *sutLines) mayHoldSecret(name string) bool {
	may := slices.Contains(s.unquoted, name)
	if may {
		s.notes = append(s.notes, name+" is not shown, since canary.allow permits a secret in it")
	}
	return may
}

func (s *sutLines) cut(name string) {
	s.notes = append(s.notes, fmt.Sprintf("only the first %d MiB of %s were read", s.limit>>20, name))
}

// A date and time as most loggers write them, or seconds since 1970 as ROS does.
var stampPattern = regexp.MustCompile(`(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d:\d\d(?:[.,]\d+)?)(Z|[-+]\d\d:\d\d)?|\b(\d{10}\.\d+)`)

func stampOf(line string) (time.Time, bool) {
	m := stampPattern.FindStringSubmatch(line[:min(len(line), 100)])
	if m == nil {
		return time.Time{}, false
	}
	if seconds, err := strconv.ParseFloat(m[6], 64); err == nil {
		return time.UnixMicro(int64(seconds * 1e6)), true
	}
	stamp, err := time.Parse(time.RFC3339, m[1]+"-"+m[2]+"-"+m[3]+"T"+m[4]+cmp.Or(m[5], "Z"))
	return stamp, err == nil
}

// log gives a line without a time, as in a stack trace, that of the line before.
func (s *sutLines) log(yield func(sutLine) bool) {
	if s.mayHoldSecret(results.SUTLog) {
		return
	}
	file, err := s.fsys.Open(path.Join(s.dir, results.SUTLog))
	if err != nil {
		return
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: int64(s.limit)}
	in := bufio.NewReaderSize(limited, 64<<10)
	var at time.Duration
	during, placed, lines := true, false, 0
	for continued := false; ; {
		part, more, err := in.ReadLine()
		if err != nil {
			break
		}
		if !continued {
			line := string(part[:min(len(part), 1000)])
			if stamp, ok := stampOf(line); ok {
				at, during = s.place(stamp)
				placed = placed || during
			}
			if lines++; during && !yield(sutLine{at, line}) {
				return
			}
		}
		continued = more
	}
	if limited.N == 0 {
		s.cut(results.SUTLog)
	}
	if lines > 0 && !placed {
		s.notes = append(s.notes, "no line of sut.log has a date and time within this flight, so the log cannot follow the cursor")
	}
}

func (s *sutLines) fdr(yield func(sutLine) bool) {
	if s.mayHoldSecret(results.FDRDir) {
		return
	}
	records, err := fs.Sub(s.fsys, path.Join(s.dir, results.FDRDir))
	if err != nil {
		return
	}
	read := 0
	for record, err := range fdr.Records(records) {
		if read += max(len(record.JSON), 100); read > s.limit {
			s.cut("the FDR")
			return
		}
		if at, ok := s.place(record.Time); err == nil && ok && !yield(sutLine{at, record.Kind + " " + string(record.Payload[:min(len(record.Payload), 1000)])}) {
			return
		}
	}
}
