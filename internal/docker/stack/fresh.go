package stack

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"tierloop/internal/api/sut"
	"tierloop/internal/base/logfile"
	"tierloop/internal/base/poll"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
	"tierloop/internal/evidence/results"
)

// SUT is the system under test on Tier-1: a new container in a new network
// namespace for each scenario.
type SUT struct {
	stack    *Stack
	template compose.Service
	holder   engine.Spec
	// alone says that two holders cannot exist at once: the user's services
	// find the SUT by name, or its address is fixed.
	alone bool
	work  sync.WaitGroup

	mu      sync.Mutex
	spare   *future[holder] // not yet promised to a container
	next    *prepared
	current *instance
	last    *instance         // current, or the one that Finish ended
	trash   []string          // containers to remove when it costs nobody time
	swept   *future[struct{}] // the latest removal
}

// prepared is a container that is being made for a later scenario.
type prepared struct {
	launch sut.Launch
	holder *future[holder]
	made   *future[*instance]
}

func newSUT(s *Stack) *SUT {
	template, ok := s.layout.Services[compose.SUT]
	if !ok {
		return nil
	}
	u := &SUT{stack: s, template: template}
	u.template.Spec, u.holder = split(template.Spec, s.layout.HarnessImage)
	for name := range s.layout.Services {
		u.alone = u.alone || name != compose.SUT && !compose.IsHarness(name)
	}
	for _, endpoint := range u.holder.Networks {
		u.alone = u.alone || endpoint.IPAMConfig != nil || endpoint.MacAddress != "" || len(endpoint.Aliases) > 1
	}
	if !u.alone {
		u.holder.Networks = anonymous(u.holder.Networks)
	}
	return u
}

// reserve begins the first holder, which does not depend on how the SUT is launched.
func (u *SUT) reserve() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.spare = u.newHolder()
}

func (u *SUT) newHolder() *future[holder] {
	var first <-chan struct{}
	switch {
	case u.alone:
		first = u.sweep(0).done
	case u.current != nil:
		first = u.current.underWay // its start is on the critical path, and we are not
	}
	return begin(&u.work, func() (holder, error) {
		if first != nil {
			select {
			case <-first:
			case <-u.stack.life.Done():
			}
		}
		return u.stack.startHolder(u.stack.life, u.holder)
	})
}

// Prepare begins making the next scenario's container, and returns at once.
// It only saves time: Reset works without it, and with another launch.
func (u *SUT) Prepare(next sut.Launch) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.stack.life.Err() == nil && (!u.alone || u.current == nil) {
		u.prepare(next)
	}
}

// nextHolder returns the holder of the prepared SUT, if there is one and the engine does not list it by name.
func (u *SUT) nextHolder() *future[holder] {
	if u == nil || u.alone {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.next == nil {
		return nil
	}
	return u.next.holder
}

// unlistedAddress is Address, unless the engine lists the SUT by name.
func (u *SUT) unlistedAddress() string {
	if u == nil || u.alone {
		return ""
	}
	return u.Address()
}

func (u *SUT) prepare(launch sut.Launch) {
	stale := u.next
	if stale != nil && reflect.DeepEqual(stale.launch, launch) {
		return
	}
	next := &prepared{launch: launch}
	switch {
	case stale != nil: // its container never ran, so its holder is as good as new
		next.holder = stale.holder
	case u.spare != nil:
		move(&next.holder, &u.spare)
	default:
		next.holder = u.newHolder()
	}
	next.made = begin(&u.work, func() (*instance, error) {
		ctx := u.stack.life
		if stale != nil {
			if unused, err := stale.made.wait(ctx); err == nil {
				u.discard(unused.id)
			}
		}
		h, err := next.holder.wait(ctx)
		if err != nil {
			return nil, err
		}
		return u.create(ctx, launch, h)
	})
	u.next = next
}

func (u *SUT) create(ctx context.Context, launch sut.Launch, h holder) (_ *instance, err error) {
	service := u.template
	service.Name = u.stack.id + "-" + compose.SUT + "-" + token()
	service.Host.NetworkMode = h.network()
	if launch.Image != "" {
		if service.Config.Image, err = u.stack.project.SUTImage(ctx, u.stack.eng, launch.Image, io.Discard); err != nil {
			return nil, err
		}
	}
	if len(launch.Command) > 0 {
		service.Config.Cmd = launch.Command
	}
	service.Config.Env = withVariables(service.Config.Env, launch.Env)
	if host := service.Host; service.Config.Image == u.stack.layout.HarnessImage && host.CapDrop == nil && host.SecurityOpt == nil {
		confine(&service.Spec) // the placeholder; a user's image would have inherited it from the Compose file
	}
	id, err := u.stack.create(ctx, compose.SUT, service)
	if err != nil {
		return nil, fmt.Errorf("cannot create the SUT: %w", err)
	}
	found, err := u.stack.eng.Inspect(ctx, id)
	if err != nil {
		return nil, err
	}
	return newInstance(found, launch, h), nil
}

func withVariables(env []string, variables map[string]string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := variables[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

// Reset gives a scenario a container that has never run, logging to
// evidenceDir. It does not start it.
func (u *SUT) Reset(ctx context.Context, launch sut.Launch, evidenceDir string) error {
	ctx, leave, err := u.stack.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if err := u.retire(ctx); err != nil {
		return err
	}
	u.mu.Lock()
	u.prepare(launch)
	next := u.next
	u.mu.Unlock()

	fresh, err := next.made.wait(ctx)
	u.mu.Lock()
	defer u.mu.Unlock()
	if err != nil && ctx.Err() != nil {
		return err // it may yet be made, and serve a later Reset
	}
	u.next = nil
	if err != nil {
		if u.stack.life.Err() == nil && next.holder.err == nil {
			u.spare = next.holder
		}
		return err
	}
	fresh.evidenceDir = evidenceDir
	if err = os.MkdirAll(evidenceDir, 0o755); err == nil {
		fresh.log, err = logfile.Create(filepath.Join(evidenceDir, results.SUTLog), u.stack.options.LogLimit)
	}
	if err != nil {
		u.trash = append(u.trash, fresh.id, fresh.holder.id)
		return err
	}
	u.current, u.last = fresh, fresh
	return nil
}

// retire kills the current container, if it still runs, and lets it go.
func (u *SUT) retire(ctx context.Context) error {
	old, err := u.instance()
	if err != nil {
		return nil
	}
	if err := u.Kill(ctx); err != nil {
		// Whatever we could not see die must be gone before the next scenario.
		if err := u.stack.eng.Remove(ctx, old.id); err != nil {
			return fmt.Errorf("cannot remove the SUT: %w", err)
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.current = nil
	if u.trash = append(u.trash, old.id, old.holder.id); u.alone {
		u.sweep(0)
	}
	return old.release()
}

func (u *SUT) discard(id string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.trash = append(u.trash, id)
}

// sweep removes the trash in the background. Down finds whatever that misses.
func (u *SUT) sweep(after time.Duration) *future[struct{}] {
	trash, earlier := u.trash, u.swept
	u.trash = nil
	u.swept = begin(&u.work, func() (struct{}, error) {
		if earlier != nil {
			<-earlier.done
		}
		if len(trash) > 0 {
			_ = poll.Sleep(u.stack.life, after)
		}
		for _, id := range trash {
			_ = u.stack.eng.Remove(u.stack.life, id)
		}
		return struct{}{}, nil
	})
	return u.swept
}

// close waits for work in flight, so that Down sees every container.
func (u *SUT) close() error {
	u.mu.Lock()
	old := u.current
	u.current = nil
	u.mu.Unlock()
	var err error
	if old != nil {
		err = old.release()
	}
	u.work.Wait()
	return err
}
