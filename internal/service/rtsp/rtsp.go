// Package rtsp serves a camera's frames as an RTSP stream of RTP/JPEG (RFC 2435), over TCP.
package rtsp

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtpmjpeg"

	"tierloop/internal/sim/camera"
)

// queuedPackets holds the largest frame. A reader that falls further behind loses frames, and holds nobody up.
const queuedPackets = 4096

// Server is one camera's stream, at every path. It is safe for concurrent use.
type Server struct {
	server gortsplib.Server
	stream gortsplib.ServerStream
	media  description.Media
	model  camera.Model
	header []byte // of the JPEGs that the stream can carry, up to their scan

	sending sync.Mutex
	encoder rtpmjpeg.Encoder
}

// Serve takes over a listener, also when it fails.
func Serve(listener net.Listener, model camera.Model) (*Server, error) {
	s := &Server{model: model, media: description.Media{Type: description.MediaTypeVideo, Formats: []format.Format{&format.MJPEG{}}}}
	s.server.RTSPAddress, s.server.Handler, s.server.WriteQueueSize = listener.Addr().String(), handler{&s.stream}, queuedPackets
	ready := make(chan struct{})
	defer close(ready)
	s.server.Listen = func(string, string) (net.Listener, error) { return heldListener{listener, ready}, nil }
	s.stream.Server, s.stream.Desc = &s.server, &description.Session{Medias: []*description.Media{&s.media}}
	s.model.Channels = 3 // RTP/JPEG has no grey
	s.header, _ = split(s.model.Black())

	err := model.CheckStream()
	if err == nil {
		err = s.encoder.Init()
	}
	if err == nil {
		err = s.server.Start()
	}
	if err == nil {
		err = s.stream.Initialize()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the RTSP stream: %w", err), listener.Close())
	}
	return s, nil
}

// heldListener keeps readers waiting until the stream exists, which it can only once the server has started.
type heldListener struct {
	net.Listener
	ready <-chan struct{}
}

func (l heldListener) Accept() (net.Conn, error) {
	<-l.ready
	return l.Listener.Accept()
}

// Close hangs up on every reader.
func (s *Server) Close() {
	s.stream.Close()
	s.server.Close()
}

// Send gives a frame from Prepare to those who are reading. Its RTP timestamp
// is sinceBoot, and the sender reports tie that to captured.
func (s *Server) Send(frame Frame, captured time.Time, sinceBoot time.Duration) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	packets, err := s.encoder.Encode(frame)
	for _, packet := range packets {
		packet.Timestamp = uint32(sinceBoot.Microseconds() * 9 / 100) // 90 kHz
		if err := s.stream.WritePacketRTPWithNTP(&s.media, packet, captured); err != nil {
			return err
		}
	}
	return err
}

type handler struct{ stream *gortsplib.ServerStream }

func ok() *base.Response { return &base.Response{StatusCode: base.StatusOK} }

func (h handler) OnDescribe(*gortsplib.ServerHandlerOnDescribeCtx) (*base.Response, *gortsplib.ServerStream, error) {
	return ok(), h.stream, nil
}

func (h handler) OnSetup(*gortsplib.ServerHandlerOnSetupCtx) (*base.Response, *gortsplib.ServerStream, error) {
	return ok(), h.stream, nil
}

func (handler) OnPlay(*gortsplib.ServerHandlerOnPlayCtx) (*base.Response, error) { return ok(), nil }

// Without these two, the library would write a line to the log for every packet.

func (handler) OnStreamWriteError(*gortsplib.ServerHandlerOnStreamWriteErrorCtx) {}
func (handler) OnDecodeError(*gortsplib.ServerHandlerOnDecodeErrorCtx)           {}
