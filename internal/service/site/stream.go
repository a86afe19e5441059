package site

import (
	"context"
	"fmt"
	"net"

	"tierloop/internal/service/rtsp"
	"tierloop/internal/sim/camera"
	"tierloop/internal/wire"
)

type streamRequest struct {
	Camera  camera.Model
	Address string
}

const callStream wire.Call[streamRequest, string] = "site.stream"

// OpenStream serves frames over RTSP, in place of any earlier stream, and returns
// CAMERA_URL. address is the site's HOST:PORT as the SUT knows it; port 0 is any.
func (c *Client) OpenStream(ctx context.Context, model camera.Model, address string) (string, error) {
	return callStream.Do(ctx, c.peer, streamRequest{model, address})
}

func (s *Server) openStream(_ context.Context, r streamRequest) (string, error) {
	if earlier := s.camera.Swap(nil); earlier != nil {
		earlier.Close()
	}
	host, port, err := net.SplitHostPort(r.Address)
	if err != nil {
		return "", err
	}
	if net.ParseIP(host) == nil { // a container's name
		r.Address = ":" + port
	}
	listener, err := s.Listen("tcp", r.Address)
	if err != nil {
		return "", fmt.Errorf("the RTSP stream: %w", err)
	}
	server, err := rtsp.Serve(listener, r.Camera)
	if err != nil {
		return "", err
	}
	s.camera.Store(server)
	return fmt.Sprintf("rtsp://%s:%d/camera", host, listener.Addr().(*net.TCPAddr).Port), nil
}
