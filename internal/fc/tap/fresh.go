package tap

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"tierloop/internal/fc/control"
	"tierloop/internal/fc/firmware"
)

// maxPrepared is how many booted firmwares wait for a scenario. The oldest makes way.
const maxPrepared = 2

// boot is a firmware that no session has used yet.
type boot struct {
	spec     firmware.Spec
	done     chan struct{}
	instance *firmware.Instance
	info     control.Firmware
	err      error
}

func (b *boot) wait(ctx context.Context) error {
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return context.Cause(ctx)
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

func (t *Tap) discard(b *boot) {
	t.background.Go(func() {
		if <-b.done; b.err == nil {
			b.instance.Close()
		}
	})
}

// prepare returns a firmware for the options, and starts it if need be. With take, it is then the caller's.
func (t *Tap) prepare(options control.Options, take bool) (*boot, error) {
	c := t.Source.Controller
	if !options.Epoch.IsZero() && t.Source.Binary != "" && !c.Steps {
		return nil, fmt.Errorf("real %s runs only on the wall clock", c.Title)
	}
	spec := firmware.Spec{Loop: options.Loop, SecondReceiver: options.SecondReceiver}
	if len(options.Params) > 0 {
		spec.Params = options.Params
	}
	if c.Signs && !options.Unsigned {
		spec.Key = t.Key
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if err := context.Cause(t.ctx); err != nil {
		return nil, err // nobody would end the firmware
	}
	var b *boot
	t.prepared = slices.DeleteFunc(t.prepared, func(other *boot) bool {
		if other.spoiled() {
			t.discard(other)
			return true
		}
		if reflect.DeepEqual(other.spec, spec) {
			b = other
		}
		return b == other
	})
	if b == nil {
		b = t.boot(spec)
	}
	if !take {
		if t.prepared = append(t.prepared, b); len(t.prepared) > maxPrepared {
			t.discard(t.prepared[0])
			t.prepared = t.prepared[1:]
		}
	}
	return b, nil
}

func (t *Tap) boot(spec firmware.Spec) *boot {
	b := &boot{spec: spec, done: make(chan struct{})}
	go func() {
		defer close(b.done)
		if b.instance, b.err = t.Source.Boot(t.ctx, spec); b.err == nil {
			b.info = b.instance.Info
			t.logf("%s is ready after %s", b.info.Version, b.info.BootTime.Round(time.Millisecond))
		}
	}()
	return b
}

// Prepare implements control.Tap.
func (t *Tap) Prepare(ctx context.Context, options control.Options) (control.Firmware, error) {
	b, err := t.prepare(options, false)
	if err == nil {
		err = b.wait(ctx)
	}
	if err != nil {
		return control.Firmware{}, err
	}
	return b.info, nil
}

// Fresh implements control.Tap.
func (t *Tap) Fresh(ctx context.Context, options control.Options) (control.Firmware, error) {
	t.changing.Lock()
	defer t.changing.Unlock()
	t.end()
	s, err := t.begin(ctx, options)
	if err != nil {
		return control.Firmware{}, err
	}
	return s.firmware.Info, nil
}

// Stop implements control.Tap.
func (t *Tap) Stop() {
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
		t.background.Go(s.closeFirmware)
	}
}

func (t *Tap) begin(ctx context.Context, options control.Options) (*session, error) {
	b, err := t.prepare(options, true)
	if err != nil {
		return nil, err
	}
	if err := b.wait(ctx); err != nil {
		t.discard(b)
		return nil, err
	}
	groundStation, err := dialGroundStation(ctx, t.Source.Controller, options)
	if err != nil {
		t.discard(b)
		return nil, err
	}
	t.journal.Reset()
	s, err := begin(ctx, b.instance, t.Source.Driver, options, &t.journal, groundStation)
	if err != nil {
		return nil, fmt.Errorf("%s did not start: %w", b.info.Version, err)
	}
	context.AfterFunc(b.instance.Context(), func() {
		if err := s.status().Err(); err != nil {
			t.logf("%v", err)
		}
	})
	t.mu.Lock()
	t.session = s
	t.mu.Unlock()
	return s, nil
}
