package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"tierloop/internal/wire"
)

// Cue releases one staged frame.
type Cue struct {
	Staged string    // from Client.Stage
	Name   string    // in the live folder
	Due    time.Time // on the run's clock
}

type schedule struct {
	Cues []Cue
	Skew time.Duration
}

const feedPlay wire.Feed[schedule, time.Time] = "site.play"

// Play releases frames, in order, by the site's own timer, so the link adds
// no jitter. skew is the site's clock minus the run's. released is called for
// each cue with the time at which it appeared, on the run's clock.
func (c *Client) Play(ctx context.Context, cues []Cue, skew time.Duration, released func(time.Time) error) error {
	return feedPlay.Each(ctx, c.peer, schedule{cues, skew}, released)
}

func (s *server) play(ctx context.Context, plan schedule, released func(time.Time) error) error {
	// From here on only the monotonic clock counts: a board's wall clock jumps.
	began := time.Now()
	beganOnRunClock := began.Round(0).Add(-plan.Skew)

	pending, err := os.MkdirTemp(filepath.Join(s.Frames, pendingFrames), "")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(pending) }()
	for _, cue := range plan.Cues {
		if filepath.Base(cue.Name) != cue.Name || filepath.Base(cue.Staged) != cue.Staged {
			return fmt.Errorf("frame name %q is not a plain file name", cue.Name)
		}
		next := filepath.Join(pending, cue.Name)
		if err := os.Link(filepath.Join(s.dir(areaFrames), cue.Staged), next); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(cue.Due.Sub(beganOnRunClock) - time.Since(began)):
		}
		if err := os.Rename(next, filepath.Join(s.Frames, LiveFrames, cue.Name)); err != nil {
			return err
		}
		if err := released(beganOnRunClock.Add(time.Since(began))); err != nil {
			return err
		}
	}
	return nil
}
