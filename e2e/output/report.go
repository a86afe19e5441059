package output

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/stats"
)

// PositionIn returns the position in a GLOBAL_POSITION_INT or, as raw, a GPS_RAW_INT
// that the SUT sent. Only its time, place and altitude are filled in.
func PositionIn(r link.Record) (position Fix, raw, ok bool) {
	frame, ok := MAVLinkIn(r)
	if !ok {
		return Fix{}, false, false
	}
	if m, ok := mavlink.As[*apm.MessageGlobalPositionInt](frame); ok {
		return Fix{At: r.Time, Point: geo.FromE7(m.Lat, m.Lon), AltM: float64(m.Alt) / 1000}, false, true
	}
	if m, ok := mavlink.As[*apm.MessageGpsRawInt](frame); ok {
		return Fix{At: r.Time, Point: geo.FromE7(m.Lat, m.Lon), AltM: float64(m.Alt) / 1000}, true, true
	}
	return Fix{}, false, false
}

// Text is a STATUSTEXT that the SUT sent.
type Text struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

// TextIn returns the text in a record, if it has one.
func TextIn(r link.Record) (Text, bool) {
	if frame, ok := MAVLinkIn(r); ok {
		if m, ok := mavlink.As[*apm.MessageStatustext](frame); ok {
			return Text{r.Time, m.Text}, true
		}
	}
	return Text{}, false
}

// Label says what an estimate rests on.
type Label string

// The source labels.
const (
	Anchored     Label = "satellite_anchored"
	Propagated   Label = "visual_propagated"
	DeadReckoned Label = "dead_reckoned"
)

// Labelled is the SUT's label from a time on.
type Labelled struct {
	At    time.Time `json:"at"`
	Label Label     `json:"label"`
}

// Labels are in order of time.
type Labels []Labelled

// Label returns the label that a text names. One that names two, as in "old -> new", counts for
// the last, and a name that is only part of another, as ANCHORED is of UNANCHORED, does not count.
// spelled has the SUT's own names for labels, where it has any.
func (t Text) Label(spelled map[Label]string) (Labelled, bool) {
	var found Label
	var start, end int // of its name in the text
	for _, label := range []Label{Anchored, Propagated, DeadReckoned} {
		name := cmp.Or(spelled[label], string(label))
		if i := strings.LastIndex(t.Text, name); i >= 0 && (i+len(name) > end || i+len(name) == end && i < start) {
			found, start, end = label, i, i+len(name)
		}
	}
	return Labelled{t.At, found}, found != ""
}

// At is the label in force at a time, and empty before the first.
func (l Labels) At(at time.Time) Label {
	if n := sort.Search(len(l), func(i int) bool { return l[i].At.After(at) }); n > 0 {
		return l[n-1].Label
	}
	return ""
}

// First is the first moment in a span at which a label was in force.
func (l Labels) First(label Label, in stats.Span) (time.Time, bool) {
	if l.At(in.From) == label {
		return in.From, true
	}
	for _, change := range l {
		if change.Label == label && in.Contains(change.At) {
			return change.At, true
		}
	}
	return time.Time{}, false
}

// Delay is the seconds from the start of a span until First, or infinite.
func (l Labels) Delay(label Label, in stats.Span) float64 {
	if at, ok := l.First(label, in); ok {
		return at.Sub(in.From).Seconds()
	}
	return math.Inf(1)
}

// Since keeps the labels announced from a time on.
func (l Labels) Since(at time.Time) Labels {
	return l[sort.Search(len(l), func(i int) bool { return !l[i].At.Before(at) }):]
}

// Percent is the share of a span, from 0 to 100, in which a label was in force.
func (l Labels) Percent(label Label, in stats.Span) float64 {
	if in.Duration() <= 0 {
		return math.NaN()
	}
	var held time.Duration
	since, current := in.From, l.At(in.From)
	for _, change := range append(slices.Clip(l), Labelled{At: in.To}) {
		if !in.Contains(change.At) && change.Label != "" {
			continue
		}
		if current == label {
			held += change.At.Sub(since)
		}
		since, current = change.At, change.Label
	}
	return 100 * (float64(held) / float64(in.Duration())) // in this order, all and none are exact
}

// Time is when the text was sent.
func (t Text) Time() time.Time { return t.At }

// Time is when the label was named.
func (l Labelled) Time() time.Time { return l.At }
