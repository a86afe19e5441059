package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

func tryAll(ctx context.Context, attempts []Attempt) []Result {
	results := make([]Result, len(attempts))
	var group sync.WaitGroup
	for i, a := range attempts {
		group.Go(func() {
			results[i] = Result{Attempt: a, Reached: true, Detail: "it answered"}
			if err := try(ctx, a); err != nil {
				results[i].Reached, results[i].Detail = false, err.Error()
			}
		})
	}
	group.Wait()
	return results
}

// try returns nil if the attempt reached its target. Its timeout starts only as the first packet
// leaves: on a busy machine an earlier one could pass before anything was sent, and look like isolation.
func try(ctx context.Context, a Attempt) error {
	silence := fmt.Errorf("no answer in %s", a.Timeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var dialer net.Dialer
	network, message := "udp", []byte(a.Token)
	switch a.Kind {
	case TCP:
		network = "tcp"
		dialer.Control = func(string, string, syscall.RawConn) error {
			time.AfterFunc(a.Timeout, func() { cancel(silence) })
			return nil
		}
	case DNS:
		name, err := dnsmessage.NewName(a.Token + zone)
		if err != nil {
			return err
		}
		query := dnsmessage.Message{
			Header:    dnsmessage.Header{ID: 1, RecursionDesired: true},
			Questions: []dnsmessage.Question{{Name: name, Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}},
		}
		if message, err = query.Pack(); err != nil {
			return err
		}
	}
	conn, err := dialer.DialContext(ctx, network, a.Address)
	if err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
	defer conn.Close()
	if a.Kind == TCP && a.Token == "" {
		return nil
	}
	if _, err := conn.Write(message); err != nil {
		return err
	}
	reply := make([]byte, 512)
	_ = conn.SetReadDeadline(time.Now().Add(a.Timeout))
	n, err := conn.Read(reply)
	switch {
	case a.Kind == TCP: // the connection was proof enough; the read let the listener note the token
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return silence
	case err != nil || a.Kind == UDP:
		return err
	}
	var m dnsmessage.Message
	if err := m.Unpack(reply[:n]); err != nil {
		return err
	}
	if len(m.Answers) == 0 {
		return fmt.Errorf("the name did not resolve: %s", m.RCode)
	}
	return nil
}
