package control_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/e2e/link"
	"tierloop/internal/fc/control"
	"tierloop/internal/test/testenv"
	"tierloop/internal/wire"
	"tierloop/internal/wire/token"
)

type noLink struct{ control.Link }

func serve(ctx context.Context) (*control.Journal, *control.Client) {
	journal, l := new(control.Journal), testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = wire.Serve(ctx, token.Require(l, ""), control.LinkMux(noLink{}, journal)) }()
	return journal, testenv.Must(control.Dial(ctx, wire.Direct, l.Addr().String(), ""))
}

func numbered(n int) link.Record {
	return link.Record{
		Time: time.Unix(int64(n), 1), Direction: link.Direction(n % 2), Origin: link.Origin(n % 5), Noise: n%3 == 0,
		Bytes: binary.BigEndian.AppendUint32(make([]byte, n%50), uint32(n)),
	}
}

func TestASubscriptionGetsItsWindowInOrder(t *testing.T) {
	const total = 10_000
	journal, client := serve(t.Context())
	journal.Add(numbered(total))
	journal.Reset()
	s := testenv.Must(client.Subscribe(t.Context()))
	taken := make(chan []link.Record, 1)
	go func() {
		var records []link.Record
		for n := range total {
			if journal.Add(numbered(n)); n%3000 < 10 || n == total-1 {
				records = append(records, testenv.Must(journal.TakeFromSUT())...)
			}
		}
		journal.Reset()
		journal.Add(numbered(7))
		taken <- records
	}()
	same := func(got, want link.Record) bool {
		return got.Time.Equal(want.Time) && got.Direction == want.Direction && got.Origin == want.Origin &&
			got.Noise == want.Noise && bytes.Equal(got.Bytes, want.Bytes)
	}
	n := 0
	for r, err := range s.All() {
		if err != nil || !same(r, numbered(n)) {
			t.Fatalf("record %d is %+v, %v", n, r, err)
		}
		n++
	}
	fromSUT := <-taken
	if n != total || len(fromSUT) != total/2 {
		t.Fatalf("got %d records of %d, and %d from the SUT", n, total, len(fromSUT))
	}
	for i, r := range fromSUT {
		if !same(r, numbered(2*i)) {
			t.Fatalf("record %d from the SUT is %+v", i, r)
		}
	}
	if diff := cmp.Diff([]link.Record{numbered(7)}, testenv.Must(client.Window(t.Context()))); diff != "" {
		t.Error(diff)
	}
}

func TestALongWindowLosesNothingAndTakesNoMemory(t *testing.T) {
	const total = 1500 // 90 MiB, more than 8 hours of a link
	journal, client := serve(t.Context())
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, large := heap(), link.Record{Bytes: make([]byte, 60<<10)}
	for range total {
		journal.Add(large)
	}
	if grown := heap() - before; grown > 4<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	s, n := testenv.Must(client.Subscribe(t.Context())), 0
	testenv.Check(t, s.End())
	for _, err := range s.All() {
		testenv.Check(t, err)
		n++
	}
	if n != total {
		t.Errorf("got %d records of %d", n, total)
	}
}

func TestLostRecordsAreAnError(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	journal, client := serve(ctx)
	journal.Add(link.Record{Bytes: make([]byte, 64<<10)})
	if _, err := client.Window(t.Context()); err == nil || !strings.Contains(err.Error(), "records were lost") {
		t.Errorf("a journal that cannot be stored gave %v", err)
	}

	journal.Reset()
	s := testenv.Must(client.Subscribe(t.Context()))
	stop()
	if _, err := s.Next(); !errors.Is(err, wire.ErrClosed) {
		t.Errorf("a lost connection gave %v", err)
	}
}

func TestHeldBytesAreReleasedExactly(t *testing.T) {
	var held control.Held
	var got string
	deliver := func(b []byte) { got += string(b) + "|" }
	held.Add([]byte("old"), deliver)
	held.Restart()
	held.Add([]byte("ab"), deliver)
	go held.Add([]byte("cde"), deliver)
	testenv.Check(t, held.Release(t.Context(), 3))
	testenv.Check(t, held.Release(t.Context(), 3))
	if got != "ab|c|" {
		t.Errorf("delivered %q", got)
	}
	ended, end := context.WithCancel(t.Context())
	end()
	if err := held.Release(ended, 6); err == nil || !strings.Contains(err.Error(), "sent 6 bytes, and 5 have come") {
		t.Errorf("bytes that never came gave %v", err)
	}
	held.Add(make([]byte, 17<<20), deliver)
	if err := held.Release(t.Context(), 5); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("a flood gave %v", err)
	}
}
