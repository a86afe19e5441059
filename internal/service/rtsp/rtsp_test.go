package rtsp_test

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtpmjpeg"
	"github.com/pion/rtp"

	"tierloop/e2e/flight"
	"tierloop/internal/service/rtsp"
	"tierloop/internal/sim/camera"
	"tierloop/internal/sim/ground"
	"tierloop/internal/test/exampletest"
	"tierloop/internal/test/testenv"
)

var (
	model = camera.Pinhole(200, 136, 60)
	boot  = time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
)

func serve(t *testing.T) (*rtsp.Server, string) {
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	s := testenv.Must(rtsp.Serve(listener, model))
	t.Cleanup(s.Close)
	return s, "rtsp://" + listener.Addr().String() + "/camera"
}

func farmland(channels int) []byte {
	m := model
	m.Channels = channels
	return testenv.Must(m.Develop(ground.Tile(0, ground.CameraDay, flight.TileAt(ground.Home, ground.Zoom)), flight.Flaws{}, 0))
}

func decoded(picture []byte) image.Image { return testenv.Must(jpeg.Decode(bytes.NewReader(picture))) }

// difference is the mean, in grey levels.
func difference(a, b image.Image) (mean float64) {
	for i := range model.Width * model.Height {
		x, y := i%model.Width, i/model.Width
		mean += math.Abs(float64(color.GrayModel.Convert(a.At(x, y)).(color.Gray).Y) - float64(color.GrayModel.Convert(b.At(x, y)).(color.Gray).Y))
	}
	return mean / float64(model.Width*model.Height)
}

type received struct {
	picture  []byte
	rtpTime  uint32
	captured time.Time // zero until a sender report has come
}

func read(t *testing.T, address string) <-chan received {
	u, frames := testenv.Must(base.ParseURL(address)), make(chan received, 1000)
	client := &gortsplib.Client{Scheme: u.Scheme, Host: u.Host, OnTransportSwitch: func(error) {}}
	testenv.Check(t, client.Start())
	t.Cleanup(client.Close)
	session, _, err := client.Describe(u)
	testenv.Check(t, err)
	testenv.Check(t, client.SetupAll(session.BaseURL, session.Medias))
	var decoder rtpmjpeg.Decoder
	client.OnPacketRTP(session.Medias[0], session.Medias[0].Formats[0], func(p *rtp.Packet) {
		if picture, err := decoder.Decode(p); err == nil {
			captured, _ := client.PacketNTP(session.Medias[0], p)
			frames <- received{picture, p.Timestamp, captured}
		}
	})
	testenv.Must(client.Play(nil))
	return frames
}

// exchange sends a picture until the reader has it, and knows its time.
func exchange(t *testing.T, s *rtsp.Server, frames <-chan received, picture []byte, sinceBoot time.Duration) received {
	t.Helper()
	for range 300 {
		testenv.Check(t, s.Send(s.Prepare(picture), boot.Add(sinceBoot), sinceBoot))
		for waiting := true; waiting; {
			select {
			case got := <-frames:
				if got.rtpTime == uint32(int64(sinceBoot.Seconds()*90000)) && !got.captured.IsZero() {
					return got
				}
			case <-time.After(100 * time.Millisecond):
				waiting = false
			}
		}
	}
	t.Fatalf("no frame came with the time %v", sinceBoot)
	return received{}
}

func TestAnyFrameArrivesWithItsCaptureTime(t *testing.T) {
	s, address := serve(t)
	frames := read(t, address)
	var otherTables bytes.Buffer
	testenv.Check(t, jpeg.Encode(&otherTables, decoded(farmland(3)), &jpeg.Options{Quality: 97}))
	at := 47720 * time.Second // the RTP timestamp wraps within two seconds
	for name, c := range map[string]struct {
		picture []byte
		loss    float64
	}{
		"colour":       {append([]byte("\xff\xd8\xff\xfe\x00\x04hi"), farmland(3)[2:]...), 0},
		"grey":         {farmland(1), 0.2},
		"other tables": {otherTables.Bytes(), 1},
	} {
		at += time.Second
		got := exchange(t, s, frames, c.picture, at)
		if loss, off := difference(decoded(got.picture), decoded(c.picture)), got.captured.Sub(boot.Add(at)); loss > c.loss || off.Abs() > time.Millisecond {
			t.Errorf("%s: %.2f levels and %v off", name, loss, off)
		}
	}
	for _, bad := range flight.BadImages(0) {
		at += time.Second
		if got := exchange(t, s, frames, bad.Data, at); !bytes.Contains(got.picture, bad.Data) {
			t.Errorf("%s did not reach the reader", bad.Name)
		}
	}
}

// Each program writes a frame's grey levels.
func TestOtherProgramsReadTheStream(t *testing.T) {
	exampletest.NeedModules(t, "cv2")
	const example = `
import sys, time, cv2, numpy
from navigator.camera import read_header
from navigator.frames import Stream
stream = Stream(sys.argv[1])
while stream.newest() < 1:
    time.sleep(0.01)
size, captured = read_header(stream.jpeg)
assert size == (200, 136) and round(captured * 1000) % 20 == 7, (size, captured)
sys.stdout.buffer.write(cv2.imdecode(numpy.frombuffer(stream.jpeg, "u1"), cv2.IMREAD_GRAYSCALE))`
	const openCV = `
import sys, cv2
sys.stdout.buffer.write(cv2.cvtColor(cv2.VideoCapture(sys.argv[1]).read()[1], cv2.COLOR_BGR2GRAY))`
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	for name, script := range map[string]string{"the example SUT": example, "OpenCV, through FFmpeg": openCV} {
		s, address := serve(t)
		cmd := exec.CommandContext(ctx, exampletest.Python, "-B", "-c", script, address)
		var out bytes.Buffer
		cmd.Dir, cmd.Stdout, cmd.Stderr = exampletest.Dir(t), &out, t.Output()
		done, picture := make(chan error, 1), farmland(1)
		go func() { done <- cmd.Run() }()
		for at := 7 * time.Millisecond; len(done) == 0; at += 20 * time.Millisecond {
			testenv.Check(t, s.Send(s.Prepare(picture), boot.Add(at), at))
			time.Sleep(20 * time.Millisecond)
		}
		testenv.Check(t, <-done)
		if loss := difference(&image.Gray{Pix: out.Bytes(), Stride: model.Width, Rect: image.Rect(0, 0, model.Width, model.Height)}, decoded(picture)); loss > 1 {
			t.Errorf("%s: %.2f levels off", name, loss)
		}
	}
}

func TestAReaderThatStallsHoldsNobodyUp(t *testing.T) {
	s, address := serve(t)
	frames := read(t, address)
	exchange(t, s, frames, farmland(3), time.Second)
	frame, start := s.Prepare(farmland(3)), time.Now()
	for range 5000 { // far more than the reader's channel, the socket and the queue hold
		testenv.Check(t, s.Send(frame, boot, 0))
	}
	if took := time.Since(start); took > 9*time.Second { // a write times out after 10 s
		t.Errorf("sending took %v", took)
	}
	go func() {
		for range frames { // the client closes only once its callback has returned
		}
	}()
}
