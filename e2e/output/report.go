package output

import (
	"iter"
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

// PositionsIn returns the SUT's GLOBAL_POSITION_INT messages or, if it sends
// none, its GPS_RAW_INT ones. Only their times and places are filled in.
func PositionsIn(records []link.Record) Fixes {
	var global, raw Fixes
	for at, m := range sent[*apm.MessageGlobalPositionInt](records) {
		global = append(global, Fix{At: at, Point: geo.FromE7(m.Lat, m.Lon)})
	}
	if len(global) > 0 {
		return global
	}
	for at, m := range sent[*apm.MessageGpsRawInt](records) {
		raw = append(raw, Fix{At: at, Point: geo.FromE7(m.Lat, m.Lon)})
	}
	return raw
}

// Announcements says when the SUT sent a STATUSTEXT that contains part.
func Announcements(records []link.Record, part string) []time.Time {
	var times []time.Time
	for at, m := range sent[*apm.MessageStatustext](records) {
		if strings.Contains(m.Text, part) {
			times = append(times, at)
		}
	}
	return times
}

// sent yields the SUT's messages of one type.
func sent[M mavlink.Message](records []link.Record) iter.Seq2[time.Time, M] {
	return func(yield func(time.Time, M) bool) {
		for _, r := range records {
			frame, ok := MAVLinkIn(r)
			if !ok {
				continue
			}
			if m, ok := mavlink.As[M](frame); ok && !yield(r.Time, m) {
				return
			}
		}
	}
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
	At    time.Time
	Label Label
}

// Labels are in order of time.
type Labels []Labelled

// LabelsIn reads the labels that the SUT names in STATUSTEXT messages. A text
// that names two, as in "old -> new", counts for the last.
func LabelsIn(records []link.Record) Labels {
	var labels Labels
	for at, m := range sent[*apm.MessageStatustext](records) {
		found, place := Label(""), -1
		for _, label := range []Label{Anchored, Propagated, DeadReckoned} {
			if i := strings.LastIndex(m.Text, string(label)); i > place {
				found, place = label, i
			}
		}
		if found != "" {
			labels = append(labels, Labelled{at, found})
		}
	}
	return labels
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
