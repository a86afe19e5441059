package scenario

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"tierloop/internal/api"
	basetext "tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
	"tierloop/internal/wire"
)

// upload is a file that the coordinator stores.
type upload struct{ *wire.Conn }

// Close waits until the file has been stored.
func (u upload) Close() error {
	defer u.Conn.Close()
	err := u.CloseWrite()
	_, refusal := io.Copy(io.Discard, u.Conn)
	return errors.Join(refusal, err)
}

// upload outlasts the session's context, so that a scenario that is stopped keeps its evidence.
func (s *session) upload(stream wire.Stream[string], name string) (io.WriteCloser, error) {
	conn, err := stream.Open(context.Background(), s.peer, name)
	if err != nil {
		return nil, err
	}
	return upload{conn}, nil
}

func (s *session) createEvidence(name string) (io.WriteCloser, error) {
	return s.upload(api.Session.Evidence, name)
}

// attachments holds the uploads, by name, that the scenario has not yet sent the last part of.
type attachments struct {
	mu   sync.Mutex
	open map[string]io.WriteCloser
}

func (s *session) attach(_ context.Context, part api.Attachment) (_ api.None, err error) {
	a := &s.attachments
	a.mu.Lock()
	defer a.mu.Unlock()
	file := a.open[part.Name]
	if file == nil {
		if file, err = s.upload(api.Session.Attach, part.Name); err != nil {
			return api.None{}, err
		}
	}
	if _, err = file.Write(part.Content); err != nil || !part.More {
		delete(a.open, part.Name)
		if refusal := file.Close(); refusal != nil {
			err = refusal
		}
		return api.None{}, err
	}
	if a.open == nil {
		a.open = map[string]io.WriteCloser{}
	}
	a.open[part.Name] = file
	return api.None{}, nil
}

func (a *attachments) close() (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, file := range a.open {
		err = errors.Join(err, file.Close())
	}
	a.open = nil
	return err
}

// phase is the part of a flight that a frame or a row belongs to.
type phase struct {
	began  time.Time
	leadIn int // 1 for a lead-in, whose length differs from run to run
}

func (f *sortie) phase() phase {
	if !f.inFlight || f.alwaysGPS {
		return phase{f.zero, 1}
	}
	return phase{f.handOver, 0}
}

// replayLog is replay.csv: when each frame and row was due, and when it was sent.
type replayLog struct {
	file io.WriteCloser
	out  *bufio.Writer
	err  error
}

func (l *replayLog) add(s *session, item string, number int, p phase, due, sent time.Time) {
	if l.file == nil && l.err == nil {
		if l.file, l.err = s.createEvidence(results.ReplayCSV); l.err == nil {
			l.out = bufio.NewWriterSize(l.file, 64<<10)
			fmt.Fprintln(l.out, "item,number,flight_time_s,due_utc,sent_utc,late_ms,lead_in")
		}
	}
	if l.err == nil {
		fmt.Fprintf(l.out, "%s,%d,%.3f,%s,%s,%.3f,%d\n", item, number, due.Sub(p.began).Seconds(),
			due.UTC().Format(basetext.MicroUTC), sent.UTC().Format(basetext.MicroUTC), 1000*sent.Sub(due).Seconds(), p.leadIn)
	}
}

func (l *replayLog) close() error {
	if l.file == nil {
		return l.err
	}
	return errors.Join(l.out.Flush(), l.file.Close())
}
