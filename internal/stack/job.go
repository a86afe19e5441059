package stack

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"tierloop/internal/compose"
	"tierloop/internal/engine"
	"tierloop/internal/site"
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
	Dir     string    // copied to JobDir, its working folder; may be empty
	Omit    []string  // absolute paths in Dir that are not copied; nor is .git
	Results string    // gets what it leaves in JobOut, as the folder "out"
	Output  io.Writer // its standard output and error
}

// RunOnce runs a job and returns its exit status. When ctx ends first, the job
// is killed and its results are still collected.
func (s *Stack) RunOnce(ctx context.Context, job Job) (status int, err error) {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return 0, err
	}
	defer leave()
	service, err := s.jobService(ctx, job)
	if err != nil {
		return 0, err
	}
	id, err := s.create(ctx, "job", service)
	cleanup := context.WithoutCancel(ctx)
	if id != "" {
		defer func() { err = errors.Join(err, s.eng.Remove(cleanup, id)) }()
	}
	if err == nil {
		err = s.eng.CopyIn(ctx, id, "/", func(w io.Writer) error { return packJob(w, job.Dir, job.Omit) })
	}
	var p *process
	if err == nil {
		p, err = start(ctx, s.eng, id, false, job.Output)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot start %s in %s: %w", job.Command[0], job.Image, err)
	}
	select {
	case <-p.done:
		err = p.err
	case <-ctx.Done():
		err = context.Cause(ctx)
		if s.eng.Signal(cleanup, id, "SIGKILL") != nil {
			p.detach()
		}
		<-p.done
	}
	return p.status, errors.Join(err, s.eng.CopyOut(cleanup, id, JobOut, func(archive io.Reader) error {
		_, err := site.Unpack(archive, job.Results, evidenceLimit)
		return err
	}))
}

func (s *Stack) jobService(ctx context.Context, job Job) (compose.Service, error) {
	id, err := s.project.Image(ctx, s.eng, job.Image, io.Discard)
	if err != nil {
		return compose.Service{}, err
	}
	runner := s.layout.Services[compose.Runner]
	service := compose.Service{Files: runner.Files, Spec: engine.Spec{
		Name:     s.id + "-job-" + token(),
		Config:   container.Config{Image: id, Entrypoint: job.Command, Env: withVariables(nil, job.Env), WorkingDir: JobDir},
		Host:     container.HostConfig{NetworkMode: runner.Host.NetworkMode, DNS: runner.Host.DNS},
		Networks: anonymous(runner.Networks),
	}}
	for _, m := range runner.Host.Mounts {
		m.ReadOnly = true
		if m.Type == mount.TypeVolume {
			m.VolumeOptions = &mount.VolumeOptions{NoCopy: true}
		}
		service.Host.Mounts = append(service.Host.Mounts, m)
	}
	if s.sut != nil && s.sut.Address() != "" {
		service.Host.ExtraHosts = []string{compose.SUT + ":" + s.sut.Address()}
	}
	return service, nil
}

// packJob opens everything to all, since the image decides who the user is.
func packJob(w io.Writer, dir string, omit []string) error {
	archive := tar.NewWriter(w)
	for _, name := range []string{JobDir, JobOut} {
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name[1:], Mode: 0o777}); err != nil {
			return err
		}
	}
	if dir == "" {
		return archive.Close()
	}
	files := os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if name != "." && (path.Base(name) == ".git" || slices.Contains(omit, filepath.Join(dir, name))) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		header := &tar.Header{Name: path.Join(JobDir[1:], name), Mode: 0o777}
		switch {
		case info.IsDir():
			header.Typeflag = tar.TypeDir
		case info.Mode()&fs.ModeSymlink != 0:
			header.Typeflag = tar.TypeSymlink
			if header.Linkname, err = os.Readlink(filepath.Join(dir, name)); err != nil {
				return err
			}
		case info.Mode().IsRegular():
			if header.Size = info.Size(); info.Mode()&0o100 == 0 {
				header.Mode = 0o666
			}
		default:
			return nil
		}
		if err := archive.WriteHeader(header); err != nil || header.Size == 0 {
			return err
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.CopyN(archive, file, header.Size)
		return err
	})
	return errors.Join(err, archive.Close())
}
