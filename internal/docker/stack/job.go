package stack

import (
	"context"
	"fmt"
	"io"
	"reflect"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"tierloop/internal/base/poll"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
	"tierloop/internal/service/site"
)

// Where a job finds its files, and leaves its results.
const (
	JobDir = "/scenario"
	JobOut = "/out"
)

// Job is a command with an image of its own. It runs in e2e-net as the image's
// user, and sees what e2e-runner does, read-only.
type Job struct {
	Image   string
	Command []string // replaces the image's entry point
	Env     map[string]string
	Dir     string   // copied to JobDir, its working folder; may be empty
	Omit    []string // absolute paths in Dir that are not copied; nor is .git

	// These are for a Dialog.
	Files    map[string]string // more files of JobDir, by name
	Prefixes map[string]string // go before the values that the image or Env gives these variables
}

// JobContainer is a job that has been made, in a network namespace of its own.
type JobContainer struct {
	stack      *Stack
	job        Job
	id         string
	holder     holder
	sutAddress string // as its /etc/hosts has it
}

// jobs are those of one stack, which runs them one at a time.
type jobs struct {
	next  *future[*JobContainer]
	trash []*future[*JobContainer]
}

// PrepareJob begins making the next scenario's job, and returns at once. Call it
// after the SUT's Prepare. It only saves time: NewJob works without it, and with another job.
func (s *Stack) PrepareJob(job Job) {
	if s.jobs.next != nil {
		s.jobs.trash = append(s.jobs.trash, s.jobs.next)
	}
	next := s.sut.nextHolder()
	s.jobs.next = begin(&s.background, func() (*JobContainer, error) {
		var address string
		if next != nil {
			h, err := next.wait(s.life)
			if err != nil {
				return nil, err
			}
			address = h.address
		}
		return s.makeJob(s.life, job, address)
	})
}

// NewJob returns the job's container, ready to start. Call it after the SUT's Reset.
func (s *Stack) NewJob(ctx context.Context, job Job) (*JobContainer, error) {
	address := s.sut.unlistedAddress()
	if prepared := s.jobs.next; prepared != nil {
		s.jobs.next = nil
		if c, err := prepared.wait(ctx); err == nil && c.sutAddress == address && reflect.DeepEqual(c.job, job) {
			return c, nil
		}
		s.jobs.trash = append(s.jobs.trash, prepared)
	}
	return s.makeJob(ctx, job, address)
}

func (s *Stack) makeJob(ctx context.Context, job Job, sutAddress string) (*JobContainer, error) {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	service, err := s.jobService(ctx, job)
	if err != nil {
		return nil, err
	}
	if sutAddress != "" {
		service.Host.ExtraHosts = []string{compose.SUT + ":" + sutAddress}
	}
	c := &JobContainer{stack: s, job: job, sutAddress: sutAddress}
	var hold engine.Spec
	service.Spec, hold = split(service.Spec, s.layout.HarnessImage)
	if c.holder, err = s.startHolder(ctx, hold); err == nil {
		service.Host.NetworkMode = c.holder.network()
		c.id, err = s.create(ctx, "job", service)
	}
	if err == nil {
		err = s.eng.CopyIn(ctx, c.id, "/", func(w io.Writer) error { return packJob(w, job) })
	}
	if err != nil {
		c.remove()
		return nil, c.cannotStart(err)
	}
	return c, nil
}

func (c *JobContainer) cannotStart(err error) error {
	return fmt.Errorf("cannot start %s in %s: %w", c.job.Command[0], c.job.Image, err)
}

// Run runs the job, with its standard output and error going to output, and
// returns its exit status. When ctx ends first, the job is killed.
func (c *JobContainer) Run(ctx context.Context, output io.Writer) (status int, err error) {
	s := c.stack
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return 0, err
	}
	defer leave()
	// A start that was abandoned would run with nobody watching it.
	cleanup := context.WithoutCancel(ctx)
	p, err := start(cleanup, s.eng, c.id, false, output)
	if err != nil {
		return 0, c.cannotStart(err)
	}
	s.sweepJobs()
	select {
	case <-p.done:
		return p.status, p.err
	case <-ctx.Done():
		if s.eng.Signal(cleanup, c.id, "SIGKILL") != nil {
			p.detach()
		}
		<-p.done
		return p.status, context.Cause(ctx)
	}
}

// Finish copies what the job left in JobOut into dir, as the folder "out". The
// container is removed later, off the critical path.
func (c *JobContainer) Finish(ctx context.Context, dir string) error {
	s := c.stack
	s.sweepJobs() // Run has not, if the job never started
	s.jobs.trash = append(s.jobs.trash, begin(&s.background, func() (*JobContainer, error) { return c, nil }))
	return s.eng.CopyOut(ctx, c.id, JobOut, func(archive io.Reader) error {
		_, err := site.Unpack(archive, dir, evidenceLimit)
		return err
	})
}

// sweepJobs removes the trash in the background. Down finds whatever that misses.
func (s *Stack) sweepJobs() {
	trash := s.jobs.trash
	s.jobs.trash = nil
	s.background.Go(func() {
		_ = poll.Sleep(s.life, settling)
		for _, made := range trash {
			if c, err := made.wait(s.life); err == nil {
				c.remove()
			}
		}
	})
}

func (c *JobContainer) remove() {
	for _, id := range []string{c.id, c.holder.id} {
		if id != "" {
			_ = c.stack.eng.Remove(c.stack.life, id)
		}
	}
}

func (s *Stack) jobService(ctx context.Context, job Job) (compose.Service, error) {
	id, err := s.project.Image(ctx, s.eng, job.Image, io.Discard)
	if err != nil {
		return compose.Service{}, err
	}
	runner := s.layout.Services[compose.Runner]
	return compose.Service{Files: runner.Files, Spec: engine.Spec{
		Name:     s.id + "-job-" + token(),
		Config:   container.Config{Image: id, Entrypoint: job.Command, Env: withVariables(nil, job.Env), WorkingDir: JobDir},
		Host:     container.HostConfig{NetworkMode: runner.Host.NetworkMode, DNS: runner.Host.DNS, Mounts: readOnly(runner.Host.Mounts)},
		Networks: anonymous(runner.Networks),
	}}, nil
}

func readOnly(mounts []mount.Mount) (all []mount.Mount) {
	for _, m := range mounts {
		m.ReadOnly = true
		if m.Type == mount.TypeVolume {
			m.VolumeOptions = &mount.VolumeOptions{NoCopy: true}
		}
		all = append(all, m)
	}
	return all
}
