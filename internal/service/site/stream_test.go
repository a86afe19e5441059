package site

import (
	"encoding/gob"
	"testing"
	"time"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/pion/rtp"

	"tierloop/internal/sim/camera"
	"tierloop/internal/test/testenv"
)

func TestEachScenarioGetsANewStreamOnTheSamePort(t *testing.T) {
	c, model, address := On(newRig(t).connect()), camera.Pinhole(16, 16, 60), "127.0.0.1:0"
	for _, sinceBoot := range []time.Duration{70 * time.Second, 2 * time.Second} {
		u := testenv.Must(base.ParseURL(testenv.Must(c.OpenStream(t.Context(), model, address))))
		address = u.Host
		reader := &gortsplib.Client{Scheme: u.Scheme, Host: u.Host, Protocol: new(gortsplib.ProtocolTCP)}
		must(t, reader.Start())
		t.Cleanup(reader.Close)
		session, _, err := reader.Describe(u)
		must(t, err)
		must(t, reader.SetupAll(session.BaseURL, session.Medias))
		times := make(chan uint32, 10)
		reader.OnPacketRTPAny(func(_ *description.Media, _ format.Format, p *rtp.Packet) { times <- p.Timestamp })
		testenv.Must(reader.Play(nil))

		frames := testenv.Must(c.Frames(t.Context(), 0))
		t.Cleanup(func() { _ = frames.Close() })
		out := gob.NewEncoder(frames)
		must(t, out.Encode(Frame{Number: 1, Data: model.Black()})) // for the folder alone
		must(t, out.Encode(Frame{Number: 2, Data: model.Black(), Captured: time.Now(), SinceBoot: sinceBoot}))
		select {
		case got := <-times:
			if got != uint32(sinceBoot.Seconds()*90000) {
				t.Errorf("a frame of %v has the timestamp %d", sinceBoot, got)
			}
		case <-time.After(time.Minute):
			t.Fatal("no frame came")
		}
	}
}
