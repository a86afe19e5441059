package tap

import (
	"context"
	"time"

	"tierloop/e2e/link"
	"tierloop/internal/fc/firmware"
)

// boot is a firmware that no session has used yet.
type boot struct {
	done     chan struct{}
	instance *firmware.Instance
	err      error
}

func (b *boot) wait(ctx context.Context) (*firmware.Instance, error) {
	select {
	case <-b.done:
		return b.instance, b.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// spoiled reports whether the boot failed, or its firmware died while waiting.
func (b *boot) spoiled() bool {
	select {
	case <-b.done:
		return b.err != nil || b.instance.Death() != ""
	default:
		return false
	}
}

// prepare returns the next firmware, and starts it if need be.
func (t *Tap) prepare() *boot {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next != nil && !t.next.spoiled() {
		return t.next
	}
	if t.next != nil && t.next.err == nil {
		t.next.instance.Close()
	}
	b := &boot{done: make(chan struct{})}
	t.next = b
	go func() {
		defer close(b.done)
		if b.instance, b.err = t.launcher.Boot(t.life); b.err == nil {
			b.instance.Pause()
			t.logf("%s is ready after %s", b.instance.Info.Version, b.instance.Info.BootTime.Round(time.Millisecond))
		}
	}()
	return b
}

func (t *Tap) take() *boot {
	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.next
	t.next = nil
	return b
}

func (t *Tap) fresh(ctx context.Context, options link.FreshOptions) (link.Firmware, error) {
	t.changing.Lock()
	defer t.changing.Unlock()
	t.end()
	s, err := t.begin(ctx, options)
	if err != nil {
		return link.Firmware{}, err
	}
	return s.firmware.Info, nil
}

func (t *Tap) stop() {
	t.changing.Lock()
	defer t.changing.Unlock()
	t.end()
}

func (t *Tap) end() {
	t.mu.Lock()
	s := t.session
	t.session, t.controlled = nil, true
	t.mu.Unlock()
	if s != nil {
		s.close()
		t.background.Go(s.firmware.Close)
	}
}

func (t *Tap) begin(ctx context.Context, options link.FreshOptions) (*session, error) {
	if err := context.Cause(t.life); err != nil {
		return nil, err // nobody would end the session
	}
	instance, err := t.prepare().wait(ctx)
	if err != nil {
		return nil, err
	}
	groundStation, err := dialGroundStation(ctx, instance, options.GroundStation)
	if err != nil {
		return nil, err
	}
	t.take()
	instance.Resume()
	t.journal.Reset()
	s := newSession(instance, newProtocol(t.launcher), &t.journal, groundStation)
	go func() {
		<-instance.Done()
		if err := s.status().Err(); err != nil {
			t.logf("%v", err)
		}
	}()
	t.mu.Lock()
	t.session = s
	t.mu.Unlock()
	return s, nil
}
