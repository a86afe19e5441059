package stack

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/mount"

	"tierloop/internal/base/exit"
	"tierloop/internal/base/tarball"
	"tierloop/internal/docker/compose"
)

// create makes a service's container, with its labels, secrets and configs.
func (s *Stack) create(ctx context.Context, name string, service compose.Service) (string, error) {
	spec := service.Spec
	spec.Config.Labels = s.labels(spec.Config.Labels)
	spec.Config.Labels[labelService] = name
	// We keep the output ourselves. The engine's copy would grow without limit.
	if log := &spec.Host.LogConfig; log.Type == "" && log.Config == nil {
		log.Type = "none"
		if s.kept() { // nobody else is listening between runs
			log.Type = "local"
		}
	}

	// Copying costs a mount of the container's file system, so bind where we can.
	var copies []compose.File
	spec.Host.Mounts = slices.Clone(spec.Host.Mounts)
	for _, file := range service.Files {
		if s.mustCopy(file) {
			copies = append(copies, file)
			continue
		}
		if file.Shared {
			var err error
			if file.Source, err = s.state.share(file.Content); err != nil {
				return "", err
			}
		}
		spec.Host.Mounts = append(spec.Host.Mounts, mount.Mount{Type: mount.TypeBind, Source: file.Source, Target: file.Target, ReadOnly: true})
	}
	into := map[string][]compose.File{}
	for _, file := range copies {
		dir := "/"
		if spec.Host.ReadonlyRootfs { // only a volume can be copied into
			if dir = path.Dir(file.Target); dir != "/run/secrets" {
				return "", exit.Errorf(exit.Usage, "%s has to be copied into %s, which read_only forbids: make it a secret in /run/secrets, or remove read_only", file.Target, name)
			}
			if into[dir] == nil {
				spec.Host.Mounts = append(spec.Host.Mounts, mount.Mount{Type: mount.TypeVolume, Target: dir})
			}
		}
		into[dir] = append(into[dir], file)
	}

	id, err := s.eng.Create(ctx, spec)
	for dir, files := range into {
		if err == nil {
			err = s.eng.CopyIn(ctx, id, dir, func(w io.Writer) error { return packFiles(w, dir, files) })
		}
	}
	return id, err
}

// mustCopy reports whether a secret or a config cannot be bound.
func (s *Stack) mustCopy(file compose.File) bool {
	return !s.eng.SharesFiles() || file.Source == "" && !file.Shared
}

// share returns a file with the stack's one shared content. Any user in a
// container can read it, while the folder keeps this machine's users out.
func (s *state) share(content []byte) (string, error) {
	name := filepath.Join(s.dir, passkeyName)
	s.written.Do(func() { s.writeErr = errors.Join(os.WriteFile(name, content, 0o444), os.Chmod(name, 0o444)) })
	return name, s.writeErr
}

func packFiles(w io.Writer, dir string, files []compose.File) error {
	archive := tarball.NewWriter(w)
	for _, file := range files {
		header := tar.Header{Name: strings.TrimPrefix(strings.TrimPrefix(file.Target, dir), "/"), Mode: file.Mode, Uid: file.UID, Gid: file.GID}
		if file.Source != "" {
			archive.File(header, file.Source)
		} else {
			archive.Bytes(header, file.Content)
		}
	}
	if err := archive.Close(); err != nil {
		return fmt.Errorf("the engine cannot see our files, so secrets and configs must be copied: %w", err)
	}
	return nil
}
