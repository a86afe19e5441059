// Package site owns the SUT's files where they live: the tile cache and the
// frames that go in, and the FDR that comes out. The worker serves them on
// Tier-1 and the agent on Tier-2, so both tiers share this code.
package site

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"tierloop/internal/service/rtsp"
	"tierloop/internal/wire"
)

// Dirs are the folders that the SUT sees, as the serving process sees them.
type Dirs struct {
	FDR    string
	Tiles  string
	Frames string // the SUT watches LiveFrames inside it
}

// LiveFrames is the folder inside Dirs.Frames where frames appear.
const LiveFrames = "live"

// pendingFrame is where a frame that is due is written, since a rename cannot cross mounts.
const pendingFrame = ".pending"

const (
	callNow   wire.Call[wire.None, time.Time] = "site.now"
	callReset wire.Call[wire.None, wire.None] = "site.reset"
)

// Server is a site in this process.
type Server struct {
	// Listen opens the camera's port where the SUT can reach it. Default: net.Listen.
	Listen func(network, address string) (net.Listener, error)

	dirs    Dirs
	digests digests
	camera  atomic.Pointer[rtsp.Server]

	framesMu sync.Mutex
	live     []string // the frames in the live folder, oldest first
}

// Handle prepares the folders and serves them on mux.
func Handle(mux *wire.Mux, dirs Dirs) (*Server, error) {
	s := &Server{Listen: net.Listen, dirs: dirs}
	for dir, mode := range map[string]os.FileMode{
		s.dirs.FDR:                               0o777, // the SUT may run as any user
		s.dirs.Tiles:                             0o755,
		filepath.Join(s.dirs.Frames, LiveFrames): 0o755,
	} {
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, mode)); err != nil {
			return nil, err
		}
	}
	callNow.Handle(mux, func(context.Context, wire.None) (time.Time, error) { return time.Now(), nil })
	callReset.Handle(mux, s.reset)
	callHeld.Handle(mux, s.held)
	streamPut.Handle(mux, s.put)
	streamFrames.Handle(mux, s.show)
	callCamera.Handle(mux, s.setCamera)
	callStream.Handle(mux, s.openStream)
	callList.Handle(mux, s.list)
	streamRead.Handle(mux, s.read)
	streamCollect.Handle(mux, s.collect)
	return s, nil
}

func (s *Server) reset(context.Context, wire.None) (wire.None, error) {
	s.framesMu.Lock()
	defer s.framesMu.Unlock()
	s.live = nil
	return wire.None{}, errors.Join(empty(s.dirs.FDR), os.Chmod(s.dirs.FDR, 0o777), empty(filepath.Join(s.dirs.Frames, LiveFrames)))
}

// empty removes all that is in dir. It keeps dir itself, which is mounted into the SUT.
func empty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}

// Client works on a site's files.
type Client struct {
	peer    *wire.Peer
	digests digests

	syncing sync.Mutex
	tiles   *string // the folder that the site's tile cache is known to equal
}

// On returns a client for the site at the other end of p.
func On(p *wire.Peer) *Client { return &Client{peer: p} }

// Reset empties the FDR and the live frames.
func (c *Client) Reset(ctx context.Context) error {
	_, err := callReset.Do(ctx, c.peer, wire.None{})
	return err
}

// Clock is how a site's clock stands to the run's.
type Clock struct {
	Skew      time.Duration // the site's clock minus the run's
	RoundTrip time.Duration
}

// Skew measures the site's clock minus ours, and the link's round trip.
func (c *Client) Skew(ctx context.Context) (skew, roundTrip time.Duration, err error) {
	for i := range 5 {
		sent := time.Now()
		theirs, err := callNow.Do(ctx, c.peer, wire.None{})
		if err != nil {
			return 0, 0, err
		}
		// The quickest exchange had the least room to be lopsided.
		if took := time.Since(sent); i == 0 || took < roundTrip {
			skew, roundTrip = theirs.Sub(sent.Add(took/2)), took
		}
	}
	return skew, roundTrip, nil
}
