package egress

import (
	"context"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"tierloop/internal/base/poll"
	"tierloop/internal/wire"
)

// A packet that gets out is a leak even when the probe sees no answer.
func TestListenersHearWhatTheProbeGaveUpOn(t *testing.T) {
	near, far := net.Pipe()
	go Serve(t.Context(), far)
	peer := wire.Connect(near, nil)
	defer peer.Close()
	ports, err := Listen.Do(t.Context(), peer, 0)
	if err != nil {
		t.Fatal(err)
	}
	aim := func(kind Kind, token string, timeout time.Duration) Attempt {
		return Attempt{Kind: kind, Address: fmt.Sprint("127.0.0.1:", ports[kind]), Token: token, Timeout: timeout}
	}
	attempts := []Attempt{
		aim(TCP, NewToken(), time.Minute), aim(UDP, NewToken(), time.Minute), aim(DNS, NewToken(), time.Minute),
		aim(UDP, NewToken(), -1), aim(DNS, NewToken(), -1), aim(UDP, "a stranger's packet", 50*time.Millisecond),
	}
	results, err := Try.Do(t.Context(), peer, attempts)
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for i, r := range results {
		if r.Reached != (r.Timeout == time.Minute) {
			t.Errorf("got %+v", r)
		}
		if i < 5 {
			want = append(want, r.Token)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = poll.Until(ctx, func(ctx context.Context) error {
		heard, err := Heard.Do(ctx, peer, wire.None{})
		if !slices.Equal(slices.Sorted(slices.Values(heard)), slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("heard %q (%w), want %q", heard, err, want)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
