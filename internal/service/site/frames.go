package site

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"tierloop/internal/base/poll"
	"tierloop/internal/service/rtsp"
	"tierloop/internal/wire"
)

// KeptFrames is how many of the newest frames stay in the live folder.
const KeptFrames = 600

// CameraFile is the camera's description, beside the live folder.
const CameraFile = "camera.json"

// Frame is one picture on a frame stream. The stream answers each with the
// time, on the run's clock, at which it appeared.
type Frame struct {
	Number int
	Due    time.Time // on the run's clock; zero means at once
	Data   []byte

	// These are set for a frame that goes to the camera's stream too.
	Captured  time.Time
	SinceBoot time.Duration // Captured, on the autopilot's clock
}

const (
	streamFrames wire.Stream[time.Duration]   = "site.frames"
	callCamera   wire.Call[[]byte, wire.None] = "site.camera"
)

// Frames opens a frame stream, which speaks gob. Frames may be sent ahead: the
// site's own timer releases them, so the link adds no jitter, and until then
// they are only in memory, where the SUT cannot read them. skew is the site's
// clock minus the run's.
func (c *Client) Frames(ctx context.Context, skew time.Duration) (io.ReadWriteCloser, error) {
	return streamFrames.Open(ctx, c.peer, skew)
}

// Frames is Client.Frames for this process's own site.
func (s *Server) Frames(ctx context.Context) io.ReadWriteCloser {
	ours, theirs := net.Pipe()
	go func() {
		defer ours.Close()
		if err := s.show(ctx, 0, ours); err != nil && ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "showing a frame:", err) // the other end sees only that the stream ended
		}
	}()
	return theirs
}

func (s *Server) show(ctx context.Context, skew time.Duration, rw io.ReadWriter) error {
	// From here on only the monotonic clock counts: a board's wall clock jumps.
	began := time.Now()
	beganOnRunClock := began.Round(0).Add(-skew)
	for in, out := gob.NewDecoder(bufio.NewReader(rw)), gob.NewEncoder(rw); ; {
		var frame Frame
		if err := in.Decode(&frame); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var streamed rtsp.Frame
		camera := s.camera.Load()
		if camera != nil && !frame.Captured.IsZero() {
			streamed = camera.Prepare(frame.Data)
		}
		if !frame.Due.IsZero() {
			poll.Sleep(ctx, frame.Due.Sub(beganOnRunClock)-time.Since(began))
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.publish(frame); err != nil {
			return err
		}
		if streamed != nil {
			if err := camera.Send(streamed, frame.Captured, frame.SinceBoot); err != nil {
				return err
			}
		}
		if err := out.Encode(beganOnRunClock.Add(time.Since(began))); err != nil {
			return err
		}
	}
}

// publish makes a frame appear whole, and removes the oldest.
func (s *Server) publish(frame Frame) error {
	s.framesMu.Lock()
	defer s.framesMu.Unlock()
	pending, live := filepath.Join(s.dirs.Frames, pendingFrame), filepath.Join(s.dirs.Frames, LiveFrames, fmt.Sprintf("%08d.jpg", frame.Number))
	if err := os.WriteFile(pending, frame.Data, 0o644); err != nil {
		return err
	}
	if err := errors.Join(os.Chmod(pending, 0o644), os.Rename(pending, live)); err != nil { // whatever the umask
		return err
	}
	if s.live = append(s.live, live); len(s.live) > KeptFrames {
		_ = os.Remove(s.live[0]) // the SUT may have taken it away
		s.live = s.live[1:]
	}
	return nil
}

// SetCamera writes CameraFile.
func (c *Client) SetCamera(ctx context.Context, description []byte) error {
	_, err := callCamera.Do(ctx, c.peer, description)
	return err
}

func (s *Server) setCamera(_ context.Context, description []byte) (wire.None, error) {
	path := filepath.Join(s.dirs.Frames, CameraFile)
	return wire.None{}, errors.Join(os.WriteFile(path, description, 0o644), os.Chmod(path, 0o644))
}
