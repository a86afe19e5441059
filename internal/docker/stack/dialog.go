package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
)

// Dialog is a running job: Read gives its output, and Write is its standard
// input. Its container goes when the job ends, which it should when its input does.
type Dialog struct {
	*engine.Stdio
	eng    *engine.Engine
	id     string
	beside string // the id of the kept stack that it is on, if it began before that was reopened
}

// Remove kills the job, and waits until its container has gone. What it misses, "tierloop clean" finds.
func (d *Dialog) Remove(ctx context.Context) { _ = d.eng.Remove(context.WithoutCancel(ctx), d.id) }

// Close ends the job's input, and removes it in the background.
func (d *Dialog) Close() error {
	go d.Remove(context.Background())
	return d.Stdio.Close()
}

// OpenJob starts a job that outlasts scenarios. It does not know the SUT by name.
func (s *Stack) OpenJob(ctx context.Context, job Job) (*Dialog, error) {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	service, err := s.jobService(ctx, job)
	if err != nil {
		return nil, err
	}
	return open(ctx, s.eng, job, service.Spec, func(spec engine.Spec) (string, error) {
		service.Spec = spec
		return s.create(ctx, "job", service)
	})
}

// OpenJobEarly starts a job before there is a stack, and pulls a missing image. The job
// has no network, unless a stack is kept under the name: it then joins that one's runner.
func OpenJobEarly(ctx context.Context, eng *engine.Engine, job Job, runID, name string) (*Dialog, error) {
	_, err := eng.Image(ctx, job.Image)
	if engine.IsNotFound(err) {
		err = eng.Pull(ctx, job.Image, "", os.Stderr)
	}
	if err != nil {
		return nil, err
	}
	spec := engine.Spec{
		Name: "tierloop-job-" + token(),
		Config: container.Config{
			Image: job.Image, Entrypoint: job.Command, Env: withVariables(nil, job.Env), WorkingDir: JobDir,
			Labels: map[string]string{LabelRun: runID},
		},
		Host: container.HostConfig{NetworkMode: "none", LogConfig: container.LogConfig{Type: "none"}},
	}
	kept, err := eng.Containers(ctx, labelKept+"="+name)
	if err != nil {
		return nil, err
	}
	var beside string
	for _, c := range kept {
		if c.Labels[labelService] != compose.Runner || c.State != container.StateRunning {
			continue
		}
		runner, err := eng.Inspect(ctx, c.ID)
		if err != nil {
			return nil, err
		}
		mounts := slices.DeleteFunc(runner.HostConfig.Mounts, func(m mount.Mount) bool { return m.Target == shortcutTarget })
		beside, spec.Host.NetworkMode, spec.Host.Mounts = c.Labels[labelStack], holder{id: c.ID}.network(), readOnly(mounts)
	}
	d, err := open(ctx, eng, job, spec, func(spec engine.Spec) (string, error) { return eng.Create(ctx, spec) })
	if err == nil {
		d.beside = beside
	}
	return d, err
}

// OnKeptStack reports whether OpenJobEarly found one.
func (d *Dialog) OnKeptStack() bool { return d.beside != "" }

// Holds reports whether a job that began early has all that OpenJob would give it.
func (s *Stack) Holds(d *Dialog) bool {
	return s.lease != nil && s.lease.id == d.beside && !slices.ContainsFunc(s.layout.Services[compose.Runner].Files, s.mustCopy)
}

func open(ctx context.Context, eng *engine.Engine, job Job, spec engine.Spec, create func(engine.Spec) (string, error)) (_ *Dialog, err error) {
	spec.Config.OpenStdin, spec.Config.StdinOnce, spec.Config.AttachStdin, spec.Host.AutoRemove = true, true, true, true
	image, err := eng.Image(ctx, spec.Config.Image)
	if err != nil {
		return nil, err
	}
	prefixed := maps.Clone(job.Prefixes)
	for _, entry := range slices.Concat(image.Config.Env, spec.Config.Env) {
		if name, value, _ := strings.Cut(entry, "="); job.Prefixes[name] != "" {
			prefixed[name] = job.Prefixes[name] + value
		}
	}
	spec.Config.Env = withVariables(spec.Config.Env, prefixed)

	d := &Dialog{eng: eng}
	if d.id, err = create(spec); err != nil {
		return nil, err
	}
	if err = eng.CopyIn(ctx, d.id, "/", func(w io.Writer) error { return packJob(w, job) }); err == nil {
		d.Stdio, err = eng.Attach(ctx, d.id, engine.AttachOptions{Stdin: true})
	}
	if err == nil {
		if err = eng.Start(ctx, d.id); err == nil {
			return d, nil
		}
		_ = d.Stdio.Close()
	}
	return nil, errors.Join(fmt.Errorf("cannot start %s in %s: %w", job.Command[0], job.Image, err), eng.Remove(context.WithoutCancel(ctx), d.id))
}
