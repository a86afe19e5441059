package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"tierloop/internal/api/sut"
	"tierloop/internal/base/disk"
	"tierloop/internal/base/poll"
	"tierloop/internal/base/text"
	"tierloop/internal/bench/agent"
	"tierloop/internal/bench/jtop"
	"tierloop/internal/bench/tegrastats"
	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/sheet"
	"tierloop/internal/wire"
)

// recorder turns the samplers' lines into CSV, for the run and for the current
// scenario, and into samples.
type recorder struct {
	notice func(string)
	done   chan struct{}

	mu        sync.Mutex
	clock     clock
	events    int
	run, row  *sheets // row is nil between scenarios
	taken     []sut.Sample
	failing   error // why tegrastats gives no samples now
	gap       error // the first such reason in the scenario
	throttled *bool
	problems  []string
}

func startRecorder(peer *wire.Peer, sampling agent.Sampling, runClock time.Duration, notice func(string)) (_ *recorder, err error) {
	r := &recorder{notice: notice, done: make(chan struct{})}
	stream, err := agent.StreamEvents.Open(context.Background(), peer, sampling)
	if err != nil {
		return nil, err
	}
	if r.run, err = newSheets(); err != nil {
		return nil, err
	}
	go func() {
		defer close(r.done)
		for events := json.NewDecoder(stream); ; {
			var event agent.Event
			if events.Decode(&event) != nil {
				return // with the lease
			}
			r.add(event, time.Now().Add(runClock))
		}
	}()
	return r, nil
}

func (r *recorder) add(event agent.Event, received time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events++
	at := r.clock.at(event.At, received)
	var err error
	switch {
	case event.Problem != "":
		err = errors.New(event.Problem)
	case event.Tool == agent.Jtop:
		var s jtop.Sample
		if s, err = jtop.Parse(event.Line); err == nil {
			r.each(func(out *sheets) { addRow(out.jtop, at, s.Fill) })
		}
	default:
		var s tegrastats.Sample
		if s, err = tegrastats.Parse(event.Line); err == nil {
			if r.row != nil {
				r.taken = append(r.taken, boardSample(at, &s, event.Throttled))
			}
			r.each(func(out *sheets) {
				if event.Throttled != nil {
					out.tegrastats.Text("throttled", fmt.Sprint(*event.Throttled))
				}
				addRow(out.tegrastats, at, s.Fill)
			})
		}
	}
	if event.Tool == agent.Tegrastats {
		r.failing, r.gap = err, cmp.Or(r.gap, err)
	}
	if event.Throttled != nil && (r.throttled == nil || !*r.throttled) {
		if r.throttled = event.Throttled; *r.throttled {
			r.notice("the bench is throttling: timings from here on are those of a slowed board")
		}
	}
	const mostProblems = 10
	if problem := fmt.Sprintf("%s: %v", event.Tool, err); err != nil && len(r.problems) < mostProblems && !slices.Contains(r.problems, problem) {
		r.problems = append(r.problems, problem)
		r.notice("samples are missing from " + problem)
	}
}

func (r *recorder) each(f func(*sheets)) {
	f(r.run)
	if r.row != nil {
		f(r.row)
	}
}

func boardSample(at time.Time, s *tegrastats.Sample, throttled *bool) sut.Sample {
	known := func(value float64) *float64 {
		if math.IsNaN(value) {
			return nil
		}
		return &value
	}
	swap := s.SwapUsedMB
	if math.IsNaN(swap) {
		swap = 0 // the field is left out when the board has no swap
	}
	_, load := s.CPU()
	return sut.Sample{
		At: at, MemoryBytes: known(s.RAMUsedMB * (1 << 20)), SwapBytes: known(swap * (1 << 20)), CPUPercent: known(load),
		CPUTempC:  known(tegrastats.Hottest(s.Temps, "cpu")),
		SoCTempC:  known(tegrastats.Hottest(s.Temps, "soc")),
		MaxTempC:  known(tegrastats.Hottest(s.Temps, "")),
		Throttled: throttled,
	}
}

// clock puts the board's monotonic times on ours. The event that came quickest
// places the origin best; the allowance lets it follow a slow board.
type clock struct {
	origin time.Time
	last   time.Duration
}

func (c *clock) at(board time.Duration, received time.Time) time.Time {
	const drift = 5000 // one part in this many, several times a crystal's
	c.origin = c.origin.Add((board - c.last) / drift)
	if origin := received.Add(-board); c.last == 0 || origin.Before(c.origin) {
		c.origin = origin
	}
	c.last = board
	return c.origin.Add(board)
}

func (r *recorder) begin() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.row != nil {
		r.row.discard()
	}
	r.taken, r.gap = nil, r.failing
	r.row, err = newSheets()
	return err
}

// end writes the scenario's CSV once the given number of events has arrived.
func (r *recorder) end(ctx context.Context, events int, dir string) error {
	_ = poll.Until(ctx, func(context.Context) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		select {
		case <-r.done:
		default:
			if r.events < events {
				return io.ErrNoProgress
			}
		}
		return nil
	})
	r.mu.Lock()
	row := r.row
	r.row = nil
	r.mu.Unlock()
	if row == nil {
		return nil
	}
	return row.write(dir)
}

func (r *recorder) samples() []sut.Sample {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.taken)
}

func (r *recorder) firstGap() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.gap
}

func (r *recorder) summary() (throttled *bool, problems []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.throttled, slices.Clone(r.problems)
}

// close writes the run's CSV. The connection must have been closed.
func (r *recorder) close(dir string) error {
	<-r.done
	if r.row != nil {
		r.row.discard()
	}
	return r.run.write(dir)
}

type sheets struct{ tegrastats, jtop *sheet.Sheet }

const timeColumn = "time_utc"

func newSheets() (*sheets, error) {
	t, err := sheet.New(slices.Concat([]string{timeColumn}, tegrastats.Columns, []string{"throttled"})...)
	if err != nil {
		return nil, err
	}
	j, err := sheet.New(slices.Concat([]string{timeColumn}, jtop.Columns)...)
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return &sheets{t, j}, nil
}

func addRow(out *sheet.Sheet, at time.Time, fill func(*sheet.Sheet)) {
	out.Text(timeColumn, at.UTC().Format(text.MilliUTC))
	fill(out)
	out.EndRow()
}

func (s *sheets) write(dir string) error {
	defer s.discard()
	for name, rows := range map[string]*sheet.Sheet{results.TegrastatsCSV: s.tegrastats, results.JtopCSV: s.jtop} {
		if err := disk.Create(filepath.Join(dir, name), rows.WriteCSV); err != nil {
			return err
		}
	}
	return nil
}

func (s *sheets) discard() { _, _ = s.tegrastats.Close(), s.jtop.Close() }
