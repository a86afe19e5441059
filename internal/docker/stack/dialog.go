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

	"tierloop/internal/docker/engine"
)

// Dialog is a running job: Read gives its output, and Write is its standard
// input. Its container goes when the job ends, which it should when its input does.
type Dialog struct {
	*engine.Stdio
	eng *engine.Engine
	id  string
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

// OpenJobAlone starts a job with no stack and no network. It pulls a missing image.
func OpenJobAlone(ctx context.Context, eng *engine.Engine, job Job, runID string) (*Dialog, error) {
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
	return open(ctx, eng, job, spec, func(spec engine.Spec) (string, error) { return eng.Create(ctx, spec) })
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
