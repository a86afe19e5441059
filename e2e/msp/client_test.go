package msp_test

import (
	"bufio"
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"tierloop/e2e/msp"
)

// echo is a controller that replies with the request's payload, in order. The
// payloads "slow", "lost", "refuse" and "hang up" make it do that.
func echo(t *testing.T) *msp.Client {
	ours, theirs := net.Pipe()
	requests := make(chan msp.Frame, 16)
	go func() {
		defer close(requests)
		in := bufio.NewScanner(theirs)
		for in.Split(msp.Split); in.Scan(); {
			f, _ := msp.Parse([]byte(in.Text()))
			requests <- f
		}
	}()
	go func() {
		for f := range requests {
			kind := msp.Reply
			switch string(f.Payload) {
			case "slow":
				time.Sleep(1500 * time.Millisecond)
			case "lost":
				continue
			case "refuse":
				kind = msp.Refusal
			case "hang up":
				_ = theirs.Close()
			}
			_, _ = theirs.Write(append([]byte("noise"), f.Answer(kind, f.Payload).Bytes()...))
		}
	}()
	client := msp.NewClient(ours)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func ask(c *msp.Client, payload string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	reply, err := c.Call(ctx, msp.CmdSetting, []byte(payload))
	return string(reply), err
}

func TestAnAbandonedRequestDoesNotAnswerTheNext(t *testing.T) {
	for _, fate := range []string{"slow", "lost"} {
		synctest.Test(t, func(t *testing.T) {
			c := echo(t)
			if _, err := ask(c, fate); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("a %s reply gave %v", fate, err)
			}
			for _, want := range []string{"second", "third"} {
				if got, err := ask(c, want); got != want || err != nil {
					t.Errorf("after a %s reply, %q was answered %q, %v", fate, want, got, err)
				}
			}
		})
	}
}

func TestCallErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := echo(t)
		if _, err := ask(c, "refuse"); !errors.Is(err, msp.ErrRefused) {
			t.Errorf("a refusal gave %v", err)
		}
		if _, err := ask(c, strings.Repeat("x", 193)); err == nil || !strings.Contains(err.Error(), "193 bytes") {
			t.Errorf("a long payload gave %v", err)
		}
		if _, err := ask(c, "hang up"); err == nil || err.Error() != "MSP2_COMMON_SETTING: the connection was closed" {
			t.Errorf("a closed connection gave %v", err)
		}
	})
}
