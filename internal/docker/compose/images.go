package compose

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"tierloop/internal/base/exit"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
)

// Images builds and pulls what the services need, and returns each one's image
// id. own is the id of the harness's image. From here on the services are tied
// to those ids, so a tag that moves during the run changes nothing.
func (p *Project) Images(ctx context.Context, eng *engine.Engine, own string, progress io.Writer) (map[string]string, error) {
	warnings, err := p.CheckEngine(ctx, eng)
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		fmt.Fprintln(progress, "warning:", warning)
	}
	p.own, p.pinned[harnessImage], p.pinned[own] = own, own, own
	ids := map[string]string{}
	// Builds come first: another service may name the image that one makes.
	names := slices.Concat(slices.Sorted(slices.Values(p.model.ServicesWithBuild())), p.model.ServiceNames())
	for _, name := range names {
		if ids[name] != "" {
			continue
		}
		s := p.model.Services[name]
		if s.Build != nil {
			if s.Image, err = p.build(ctx, eng, s, progress); err != nil {
				return nil, err
			}
		}
		if ids[name], err = p.pin(ctx, eng, s, progress); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		p.edit(name, func(s *types.ServiceConfig) { s.Image = ids[name] })
	}
	return ids, nil
}

// SUTImage returns the id of another image for the SUT, pulling it if need be.
func (p *Project) SUTImage(ctx context.Context, eng *engine.Engine, ref string, progress io.Writer) (string, error) {
	s := p.model.Services[SUT]
	s.Image = ref
	return p.pin(ctx, eng, s, progress)
}

// Image returns the id of any image, pulling it if it is missing.
func (p *Project) Image(ctx context.Context, eng *engine.Engine, ref string, progress io.Writer) (string, error) {
	var s types.ServiceConfig
	s.Image = ref
	return p.pin(ctx, eng, s, progress)
}

func (p *Project) pin(ctx context.Context, eng *engine.Engine, s types.ServiceConfig, progress io.Writer) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if id, ok := p.pinned[s.Image]; ok {
		return id, nil
	}
	found, err := eng.Image(ctx, s.Image)
	otherPlatform := err == nil && s.Platform != "" && !strings.HasPrefix(s.Platform+"/", found.Os+"/"+found.Architecture+"/")
	switch {
	case err != nil && !engine.IsNotFound(err):
		return "", err
	case err != nil && s.PullPolicy == types.PullPolicyNever:
		return "", exit.Errorf(exit.Usage, "image %s is not on the engine, and pull_policy is never", s.Image)
	case s.PullPolicy != types.PullPolicyNever && (err != nil || otherPlatform || s.PullPolicy == types.PullPolicyAlways):
		if err := eng.Pull(ctx, s.Image, s.Platform, progress); err != nil {
			return "", err
		}
		if found, err = eng.Image(ctx, s.Image); err != nil {
			return "", err
		}
	}
	if p.hold != nil && len(found.RepoTags) > 0 && s.Image != found.ID { // only a tag can move
		held, err := p.hold()
		if err == nil {
			err = eng.Tag(ctx, found.ID, held)
		}
		if err != nil {
			return "", err
		}
	}
	p.pinned[s.Image] = found.ID
	return found.ID, nil
}

// build always builds, as docker compose up --build does: a test of
// yesterday's image would say nothing about today's source.
func (p *Project) build(ctx context.Context, eng *engine.Engine, s types.ServiceConfig, progress io.Writer) (string, error) {
	b, tag := s.Build, s.Image
	if tag == "" || tag == harnessImage {
		tag = fmt.Sprintf("%s:%.6x", image.Built, sha256.Sum256([]byte(s.Name+"\x00"+b.Context)))
	}
	// The build gets a tag of this run's, since another run may move the shared one at any moment.
	held := tag
	if p.hold != nil {
		var err error
		if held, err = p.hold(); err != nil {
			return "", err
		}
	}
	var args, env []string
	flag := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, "--"+name+"="+value)
			}
		}
	}
	flag("tag", held)
	flag("target", b.Target)
	flag("platform", s.Platform)
	flag("network", b.Network)
	flag("cache-from", b.CacheFrom...)
	flag("add-host", b.ExtraHosts.AsList(":")...)
	flag("label", types.Mapping(b.Labels).Values()...)
	flag("build-context", b.AdditionalContexts.Values()...)
	flag("build-arg", b.Args.RemoveEmpty().ToMapping().Values()...)
	flag("no-cache", fmt.Sprint(b.NoCache))
	flag("pull", fmt.Sprint(b.Pull))
	if b.ShmSize != 0 {
		flag("shm-size", fmt.Sprint(int64(b.ShmSize)))
	}
	for _, key := range b.SSH {
		flag("ssh", strings.TrimSuffix(key.ID+"="+key.Path, "="))
	}
	for _, use := range b.Secrets {
		secret, id := p.model.Secrets[use.Source], cmp.Or(use.Target, use.Source)
		if secret.File != "" {
			flag("secret", "id="+id+",src="+secret.File)
		} else {
			flag("secret", "id="+id+",env="+secret.Environment)
			env = append(env, secret.Environment+"="+secret.Content)
		}
	}
	switch {
	case b.DockerfileInline != "":
		flag("file", "-")
	case filepath.IsAbs(b.Context) && !filepath.IsAbs(b.Dockerfile): // a remote context names its own
		flag("file", filepath.Join(b.Context, b.Dockerfile))
	default:
		flag("file", b.Dockerfile)
	}
	fmt.Fprintf(progress, "building %s from %s\n", s.Name, b.Context)
	if err := eng.Build(ctx, append(args, "--", b.Context), env, strings.NewReader(b.DockerfileInline), progress); err != nil {
		return "", fmt.Errorf("cannot build %s from %s: docker build: %w", s.Name, b.Context, err)
	}
	built, err := eng.Image(ctx, held)
	for _, name := range append([]string{tag}, b.Tags...) {
		if err == nil {
			p.pinned[name], err = built.ID, eng.Tag(ctx, held, name)
		}
	}
	return tag, err
}

// Foreign maps each image that neither we nor a build provide to a service that runs it.
func (p *Project) Foreign() map[string]string {
	images := map[string]string{}
	for _, name := range p.model.ServiceNames() {
		images[p.model.Services[name].Image] = name
	}
	for _, name := range p.model.ServicesWithBuild() {
		delete(images, p.model.Services[name].Image)
	}
	delete(images, harnessImage)
	return images
}
