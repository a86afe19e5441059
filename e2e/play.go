package e2e

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e/flight"
	"tierloop/e2e/link"
	"tierloop/e2e/stats"
	"tierloop/internal/api"
	"tierloop/internal/base/text"
	"tierloop/internal/fc/telemetry"
	"tierloop/internal/service/site"
	"tierloop/internal/wire"
)

// feed is what a scenario's replays have in common.
type feed struct {
	mu       sync.Mutex
	frames   int               // the number of the next one
	staged   map[source]string // what is at the SUT's side already
	logged   bool              // replay.csv has its header
	firstFix sync.Once
}

// source tells one frame's content from another's.
type source struct{ path, data string }

// Playback is a flight that is being fed to the SUT, or has been. It is for
// one goroutine, and Shown is to be read only after Wait or Stop.
type Playback struct {
	Flight flight.Flight
	// Span is from the flight's time zero until its end, or until Stop.
	stats.Span
	// Shown is when each of the flight's frames appeared, as far as it got.
	Shown []time.Time
	// FirstFrame is the number in the file name of the first. The others count on from it.
	FirstFrame int

	t      *T
	told   []time.Time // when each row was released
	leadIn int         // 1 for a lead-in, whose length differs from run to run
	begun  chan struct{}
	cancel context.CancelFunc
	result func() error
	logged sync.Once
}

// Play starts to feed a flight to the SUT, and returns. The frames appear in its
// frame folder and the rows reach it as the flight controller's telemetry, both
// by one clock. The true position and velocity are withheld throughout.
func (t *T) Play(f flight.Flight) *Playback { return t.play(f, 0) }

// play reveals the truth in the first so many rows.
func (t *T) play(f flight.Flight, revealed int) *Playback {
	t.need(FlightData)
	staged := t.stage(f.Frames)
	var tap *link.Client
	if len(f.Rows) > 0 && t.scenario.Needs.Has(FlightController) {
		tap = t.Link().client
	}

	// The schedules must reach the timers that release them before time zero.
	start := time.Now().Add(20*time.Millisecond + time.Duration(len(f.Rows)+len(f.Frames))*50*time.Microsecond).Round(0)
	ctx, cancel := context.WithCancel(t.Context())
	p := &Playback{
		Flight: f, Span: stats.Span{From: start, To: start.Add(f.Length)}, FirstFrame: t.around.feed.number(len(f.Frames)),
		t: t, begun: make(chan struct{}), cancel: cancel,
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return p.showFrames(running, staged) })
	if tap != nil {
		group.Go(func() (err error) {
			p.told, err = tap.Play(running, p.telemetry(revealed))
			return err
		})
	}
	p.result = sync.OnceValue(func() error {
		if err := group.Wait(); err != nil && ctx.Err() == nil {
			return fmt.Errorf("replay: %w", err)
		}
		return nil
	})
	t.Cleanup(p.Stop)
	return p
}

// Wait returns when the flight is over.
func (p *Playback) Wait() {
	p.t.Must(p.result())
	p.t.Sleep(time.Until(p.To))
	p.t.Must(context.Cause(p.t.Context()))
	p.logged.Do(p.log)
}

// Stop ends the flight where it is.
func (p *Playback) Stop() {
	p.cancel()
	if now := time.Now().Round(0); now.Before(p.To) {
		p.To = now
	}
	err := p.result()
	p.logged.Do(p.log)
	p.t.Must(err)
}

func (p *Playback) showFrames(ctx context.Context, staged []string) error {
	begin := sync.OnceFunc(func() { close(p.begun) })
	defer begin()
	if len(staged) == 0 {
		return nil
	}
	cues := make([]site.Cue, len(staged))
	for i, name := range staged {
		cues[i] = site.Cue{Staged: name, Name: fmt.Sprintf("%08d.jpg", p.FirstFrame+i), Due: p.Due(i)}
	}
	return api.Play.Each(ctx, p.t.peer, cues, func(at time.Time) error {
		p.Shown = append(p.Shown, at)
		begin()
		return nil
	})
}

func (p *Playback) telemetry(revealed int) []link.Telemetry {
	encode := telemetry.Moment.MAVLink
	if p.t.Adapter() == INav {
		encode = telemetry.Moment.MSP
	}
	items := make([]link.Telemetry, len(p.Flight.Rows))
	for i, row := range p.Flight.Rows {
		due := p.From.Add(row.At)
		// The rows' own clock would go back from one replay to the next, and a SUT drops such messages.
		items[i] = link.Telemetry{Due: due, Frames: encode(telemetry.Moment{Row: row, Uptime: due.Sub(p.t.began), Reveal: i < revealed})}
	}
	return items
}

// log adds to replay.csv when each item was due, and when it was sent.
func (p *Playback) log() {
	var csv bytes.Buffer
	feed := &p.t.around.feed
	feed.mu.Lock()
	defer feed.mu.Unlock()
	if !feed.logged {
		feed.logged = true
		csv.WriteString("item,number,flight_time_s,due_utc,sent_utc,late_ms,lead_in\n")
	}
	line := func(item string, number int, at time.Duration, sent time.Time) {
		due := p.From.Add(at)
		fmt.Fprintf(&csv, "%s,%d,%.3f,%s,%s,%.3f,%d\n",
			item, number, at.Seconds(), due.UTC().Format(text.MicroUTC), sent.UTC().Format(text.MicroUTC), 1000*sent.Sub(due).Seconds(), p.leadIn)
	}
	for i, sent := range p.Shown {
		line("frame", p.FirstFrame+i, p.Flight.Frames[i].At, sent)
	}
	for i, sent := range p.told {
		line("telemetry", i, p.Flight.Rows[i].At, sent)
	}
	upload(p.t, api.AppendReplay, wire.None{}, &csv)
}

// number reserves numbers for so many frames, and returns the first. Frames
// that are never shown keep theirs, so a frame has the same name in every run.
func (f *feed) number(frames int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.frames += frames
	return f.frames - frames
}

// stage sends frames to the SUT's side, each picture once, and returns their names there.
func (t *T) stage(frames []flight.Frame) []string {
	feed := &t.around.feed
	feed.mu.Lock()
	defer feed.mu.Unlock()
	if feed.staged == nil {
		feed.staged = map[source]string{}
	}
	sourceOf := func(f flight.Frame) source { return source{f.Path, string(f.Data)} }
	var missing []flight.Frame
	listed := map[source]bool{}
	for _, frame := range frames {
		if s := sourceOf(frame); feed.staged[s] == "" && !listed[s] {
			missing, listed[s] = append(missing, frame), true
		}
	}
	if len(missing) > 0 {
		for i, name := range ask(t, api.Stage, missing) {
			feed.staged[sourceOf(missing[i])] = name
		}
	}
	names := make([]string, len(frames))
	for i, frame := range frames {
		names[i] = feed.staged[sourceOf(frame)]
	}
	return names
}
