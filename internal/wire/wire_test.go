package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"
)

func pair(t *testing.T, mux *Mux) (near, far *Peer) {
	a, b := net.Pipe()
	near, far = Connect(a, mux), Accept(b, mux)
	t.Cleanup(func() { _ = near.Close() })
	return near, far
}

func TestCallsGoBothWaysAndCarryErrors(t *testing.T) {
	const half Call[int, int] = "half"
	var mux Mux
	half.Handle(&mux, func(_ context.Context, n int) (int, error) {
		if n%2 != 0 {
			return 0, errors.New("odd")
		}
		return n / 2, nil
	})
	near, far := pair(t, &mux)
	for _, p := range []*Peer{near, far} {
		if got, err := half.Do(t.Context(), p, 8); got != 4 || err != nil {
			t.Errorf("half of 8 = %d, %v", got, err)
		}
		if _, err := half.Do(t.Context(), p, 7); err == nil || err.Error() != "odd" {
			t.Errorf("half of 7: %v", err)
		}
	}
	if _, err := Call[int, int]("other").Do(t.Context(), near, 1); err == nil {
		t.Error("an unknown call was answered")
	}
}

func TestCancellingACallCancelsItsHandler(t *testing.T) {
	const hang Call[None, None] = "hang"
	ctx, cancel := context.WithCancel(t.Context())
	cancelled := make(chan struct{})
	var mux Mux
	hang.Handle(&mux, func(ctx context.Context, _ None) (None, error) {
		cancel()
		<-ctx.Done()
		close(cancelled)
		return None{}, ctx.Err()
	})
	near, _ := pair(t, &mux)
	if _, err := hang.Do(ctx, near, None{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-cancelled
}

func TestStreamsKeepEveryByte(t *testing.T) {
	const echo Stream[None] = "echo"
	var mux Mux
	echo.Handle(&mux, func(_ context.Context, _ None, rw io.ReadWriter) error {
		_, err := io.Copy(rw, rw)
		return err
	})
	near, _ := pair(t, &mux)
	random := rand.NewChaCha8([32]byte{1})
	for _, size := range []int{0, 1, maxChunk, maxChunk + 1, 9 << 20} {
		sent := make([]byte, size)
		_, _ = random.Read(sent)
		conn, err := echo.Open(t.Context(), near, None{})
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			_, _ = conn.Write(sent)
			_ = conn.CloseWrite()
		}()
		if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("sent %d bytes, got %d back: %v", size, len(got), err)
		}
	}
}

func TestALostConnectionIsNotAnEnd(t *testing.T) {
	const cut Stream[None] = "cut"
	var mux Mux
	cut.Handle(&mux, func(ctx context.Context, _ None, rw io.ReadWriter) error {
		_, _ = rw.Write([]byte("x"))
		<-ctx.Done()
		return nil
	})
	near, far := pair(t, &mux)
	conn, err := cut.Open(t.Context(), near, None{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	_ = far.Close()
	if _, err := io.ReadAll(conn); !errors.Is(err, ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestTunnelKeepsDatagrams(t *testing.T) {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	var mux Mux
	HandleTunnels(&mux, Direct)
	near, _ := pair(t, &mux)
	conn, err := near.Tunnel(t.Context(), "udp", server.LocalAddr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	buffer := make([]byte, 9000)
	_ = conn.SetReadDeadline(time.Now())
	if _, err := conn.Read(buffer); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("reading past the deadline: %v", err)
	}
	_ = conn.SetReadDeadline(time.Time{})

	sizes := []int{3, 8000, 1}
	for _, size := range sizes {
		_, _ = conn.Write(make([]byte, size))
	}
	for range sizes {
		n, from, _ := server.ReadFrom(buffer)
		_, _ = server.WriteTo(buffer[:n], from)
	}
	for _, size := range sizes {
		if n, err := conn.Read(buffer); n != size {
			t.Errorf("got %d bytes, want %d: %v", n, size, err)
		}
	}
	if _, err := near.Tunnel(t.Context(), "tcp", "127.0.0.1:0"); err == nil {
		t.Error("dialling nothing worked")
	}
}

func TestAFeedGivesItsAnswersBeforeItsError(t *testing.T) {
	const count Feed[int, int] = "count"
	var mux Mux
	count.Handle(&mux, func(_ context.Context, n int, send func(int) error) error {
		for i := range n {
			if i == 3 {
				return errors.New("too far")
			}
			if err := send(i); err != nil {
				return err
			}
		}
		return nil
	})
	near, _ := pair(t, &mux)
	for n, want := range map[int]string{2: "[0 1] <nil>", 9: "[0 1 2] too far"} {
		var got []int
		err := count.Each(t.Context(), near, n, func(i int) error { got = append(got, i); return nil })
		if fmt.Sprint(got, err) != want {
			t.Errorf("counting to %d gave %v, %v; want %s", n, got, err, want)
		}
	}
}

type countedWrites struct {
	net.Conn
	writes atomic.Int32
}

func (c *countedWrites) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

func TestASmallRequestIsOneWrite(t *testing.T) {
	const echo Exchange[[]byte, []byte] = "echo"
	var mux Mux
	echo.Handle(&mux, func(_ context.Context, b []byte) ([]byte, error) { return b, nil })
	a, b := net.Pipe()
	counted := &countedWrites{Conn: a}
	defer Accept(b, &mux).Close()
	caller, err := echo.Open(t.Context(), Connect(counted, nil))
	if err != nil {
		t.Fatal(err)
	}
	before := counted.writes.Load()
	const requests = 40 // one of them is as long as a header
	for size := range requests {
		if got, err := caller.Do(make([]byte, size)); len(got) != size || err != nil {
			t.Fatalf("%d bytes came back as %d, %v", size, len(got), err)
		}
	}
	if writes := counted.writes.Load() - before; writes != requests {
		t.Errorf("%d requests took %d writes", requests, writes)
	}
}
