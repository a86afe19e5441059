package ardupilot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
)

const (
	maxTexts      = 1000
	maxTextChunks = 16
)

// Text is a status text of the autopilot's, with its chunks joined.
type Text struct {
	Time     time.Time
	Severity apm.MAV_SEVERITY
	Text     string
}

type textLog struct {
	texts []Text
	id    uint16 // of the last text, if it came in chunks
}

func (l *textLog) add(at time.Time, m *apm.MessageStatustext) {
	if m.Id != 0 && m.Id == l.id && m.ChunkSeq > 0 && m.ChunkSeq < maxTextChunks {
		l.texts[len(l.texts)-1].Text += m.Text
		return
	}
	l.id = m.Id
	l.texts = append(l.texts[max(len(l.texts)-maxTexts+1, 0):], Text{at, m.Severity, m.Text})
}

// Texts returns the last 1,000 status texts since the observer connected. Each
// is sent only once, so the absence of one proves nothing.
func (o *Observer) Texts() []Text {
	return look(o, func(s *state) []Text { return slices.Clone(s.texts.texts) })
}

// WaitText returns the first of Texts that contains part, waiting for it if need be.
func (o *Observer) WaitText(ctx context.Context, part string) (Text, error) {
	var found Text
	search := func(s *state) bool {
		i := slices.IndexFunc(s.texts.texts, func(t Text) bool { return strings.Contains(t.Text, part) })
		if i >= 0 {
			found = s.texts.texts[i]
		}
		return i >= 0
	}
	matched, stop := o.watch(func(f mavlink.Frame) bool {
		return f.ID() == new(apm.MessageStatustext).GetID() && search(&o.state)
	})
	if !look(o, search) {
		select {
		case <-matched:
		case <-o.ended.Done():
		case <-ctx.Done():
		}
	}
	stop()
	if look(o, search) {
		return found, nil
	}
	cause := context.Cause(o.ended)
	if cause == nil {
		cause = context.Cause(ctx)
	}
	if texts := o.Texts(); len(texts) > 0 {
		return Text{}, fmt.Errorf("no status text contains %q, the last was %q: %w", part, texts[len(texts)-1].Text, cause)
	}
	return Text{}, fmt.Errorf("no status text contains %q, none came at all: %w", part, cause)
}
