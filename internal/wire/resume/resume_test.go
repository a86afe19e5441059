package resume

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// brittle passes some bytes on, loses the rest of that write, and breaks.
type brittle struct {
	net.Conn
	left int
}

func (b *brittle) Write(p []byte) (int, error) {
	if b.left -= len(p); b.left < 0 {
		_, _ = b.Conn.Write(p[:max(len(p)+b.left, 0)])
		return len(p), b.Close()
	}
	return b.Conn.Write(p)
}

func TestEveryByteArrivesOnceOverCarriersThatKeepBreaking(t *testing.T) {
	for seed := range byte(5) {
		source := rand.NewChaCha8([32]byte{seed})
		random := rand.New(source)
		ends := []*Conn{New(time.Millisecond), New(time.Millisecond)}
		sent := [][]byte{make([]byte, 1<<20), make([]byte, 1<<20)}
		for i, end := range ends {
			_, _ = source.Read(sent[i])
			go func() { _, _ = io.CopyBuffer(end, io.LimitReader(bytes.NewReader(sent[i]), 1<<20), make([]byte, 777)) }()
		}
		carriers := make(chan int)
		go func() {
			for n := 1; ; n++ {
				near, far := net.Pipe()
				go func(far io.ReadWriteCloser) { _ = ends[1].Carry(far, time.Minute) }(&brittle{far, random.IntN(100_000)})
				if errors.Is(ends[0].Carry(&brittle{near, random.IntN(100_000)}, time.Minute), net.ErrClosed) {
					carriers <- n
					return
				}
			}
		}()
		for i, end := range ends {
			got := make([]byte, 1<<20)
			if _, err := io.ReadFull(end, got); err != nil || !bytes.Equal(got, sent[1-i]) {
				t.Fatalf("seed %d: end %d read something else than was sent (%v)", seed, i, err)
			}
		}
		_, _ = ends[0].Close(), ends[1].Close()
		if n := <-carriers; n < 10 {
			t.Errorf("seed %d: only %d carriers were needed", seed, n)
		}
	}
}

func TestAnIdleLinkLivesAndASilentOneEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := New(time.Second), New(time.Second)
		near, far := net.Pipe()
		go func() { _ = b.Carry(far, 4*time.Second) }()
		time.AfterFunc(time.Hour, func() { _ = a.Close() })
		if err := a.Carry(near, 4*time.Second); !errors.Is(err, net.ErrClosed) {
			t.Errorf("an idle link ended with %v", err)
		}

		near, _ = net.Pipe()
		began := time.Now()
		if err := b.Carry(near, 4*time.Second); !strings.Contains(err.Error(), "silent") || time.Since(began) != 5*time.Second {
			t.Errorf("a silent link ended after %v with %v", time.Since(began), err)
		}
	})
}

func TestAStrangerIsRefused(t *testing.T) {
	for _, opening := range []string{"SSH-2.0-something else", "\x00\x00\x00\x00\x00\x00\x00\x09\x00\x00\x00\x00"} {
		near, far := net.Pipe()
		go func() { _, _ = io.WriteString(far, opening) }()
		if err := New(time.Second).Carry(near, time.Minute); !errors.Is(err, errGarbled) {
			t.Errorf("%q: %v", opening, err)
		}
	}
}
