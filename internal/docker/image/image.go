// Package image makes our images with no registry and no Dockerfile, and
// names them by content so that each is made once.
package image

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"

	"github.com/docker/docker/api/types/container"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"tierloop/internal/base/exit"
	"tierloop/internal/base/linuxbuild"
	"tierloop/internal/docker/engine"
)

const (
	// Binary is where our program is in our images.
	Binary = "/tierloop"
	// User is who runs it, unless the Compose file says otherwise.
	User = "65532:65532"

	// Label marks our images. Its value is Cached or Added.
	Label = "tierloop.image"
	// Cached images are made again whenever they are missing.
	Cached = "cached"
	// Added images hold a program that the user supplied.
	Added = "added"
)

// Image is an image on the engine.
type Image struct {
	Ref string // name:tag
	ID  string
}

// writable are the folders that our services write to. The Dockerfile makes the same.
var writable = []string{"/tmp", "/audit", "/var/log/tlogs", "/site/fdr"}

// Self returns the image of this program for the engine's architecture.
func Self(ctx context.Context, eng *engine.Engine) (Image, error) {
	arch, err := eng.Arch(ctx)
	if err != nil {
		return Image{}, err
	}
	build, err := linuxbuild.Find(ctx, arch)
	if err != nil {
		return Image{}, err
	}
	return Own(ctx, eng, build)
}

// Own returns the image that holds a build of tierloop and nothing else. With
// no command it runs the placeholder, so that the Compose file need not give
// the SUT a command that a user's image would inherit.
func Own(ctx context.Context, eng *engine.Engine, build linuxbuild.Build) (Image, error) {
	files := program(build, Binary, writable)
	config := ocispec.ImageConfig{
		Entrypoint: []string{Binary}, Cmd: []string{"serve", "placeholder"},
		User: User, Labels: map[string]string{Label: Cached},
	}
	ref, err := files.name("tierloop", config)
	if err != nil {
		return Image{}, err
	}
	return cached(ctx, eng, ref, func() error {
		if err := eng.Load(ctx, files.archive(ref, build.Arch, config)); err != nil {
			return err
		}
		return eng.Tag(ctx, ref, ref) // the classic store dates a tag, but not a load, and clean goes by that date
	})
}

// Around makes the image ref from someone else's program, placed at target,
// and its libraries. It replaces any image of that name.
func Around(ctx context.Context, eng *engine.Engine, ref string, build linuxbuild.Build, target string, labels map[string]string) (Image, error) {
	config := ocispec.ImageConfig{Entrypoint: []string{target}, User: User, Labels: map[string]string{Label: Added}}
	maps.Copy(config.Labels, labels)
	if err := eng.Load(ctx, program(build, target, []string{"/tmp"}).archive(ref, build.Arch, config)); err != nil {
		return Image{}, fmt.Errorf("cannot make image %s: %w", ref, err)
	}
	return lookUp(ctx, eng, ref)
}

// Extend returns the local image base with our program added as its entry
// point. Its user, variables and working folder stay as they were.
func Extend(ctx context.Context, eng *engine.Engine, base string, build linuxbuild.Build) (Image, error) {
	from, err := eng.Image(ctx, base)
	if err != nil {
		return Image{}, fmt.Errorf("image %s: %w", base, err)
	}
	if from.Architecture != build.Arch {
		return Image{}, exit.Errorf(exit.Usage, "image %s is for %s, but the engine runs %s", base, from.Architecture, build.Arch)
	}
	files, entrypoint := tree{{target: Binary, source: build.Path}}, []string{Binary}
	if build.Loader != "" {
		// The image's own C library may be older than ours, and its programs need it.
		const private = "/.tierloop"
		for _, library := range build.Libraries {
			files = append(files, entry{target: path.Join(private, path.Base(library)), source: library})
		}
		entrypoint = []string{path.Join(private, path.Base(build.Loader)), "--library-path", private, Binary}
	}
	ref, err := files.name("tierloop-extended", from.ID)
	if err != nil {
		return Image{}, err
	}
	config := container.Config{
		Image: from.ID, Entrypoint: entrypoint, Labels: map[string]string{Label: Cached, "tierloop.run": "image"},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}
	return cached(ctx, eng, ref, func() error { return files.commit(ctx, eng, ref, build.Arch, config) })
}

// Onto is Around for a machine that lacks the program's libraries: they come
// from the local image base.
func Onto(ctx context.Context, eng *engine.Engine, ref, base, arch, program, target string, labels map[string]string) (Image, error) {
	config := container.Config{Image: base, Entrypoint: []string{target}, User: User, Labels: map[string]string{Label: Added}}
	maps.Copy(config.Labels, labels)
	files := tree{{target: target, source: program}, {target: "/tmp"}}
	if err := files.commit(ctx, eng, ref, arch, config); err != nil {
		return Image{}, fmt.Errorf("cannot make image %s: %w", ref, err)
	}
	return lookUp(ctx, eng, ref)
}

// commit makes the image ref by adding the files to a container that never starts.
// Without arch, the containerd store would take the engine's own from a base that has several.
func (t tree) commit(ctx context.Context, eng *engine.Engine, ref, arch string, config container.Config) (err error) {
	id, err := eng.Create(ctx, engine.Spec{Name: "tierloop-extend-" + rand.Text(), Platform: "linux/" + arch, Config: config})
	if err != nil {
		return fmt.Errorf("base image %s: %w", config.Image, err)
	}
	defer func() { err = errors.Join(err, eng.Remove(context.WithoutCancel(ctx), id)) }()
	if err := eng.CopyIn(ctx, id, "/", t.writeTar); err != nil {
		return err
	}
	return eng.Commit(ctx, id, ref)
}

func program(build linuxbuild.Build, target string, folders []string) tree {
	files := tree{{target: target, source: build.Path}}
	for _, library := range build.Libraries {
		files = append(files, entry{target: library, source: library})
	}
	for _, folder := range folders {
		files = append(files, entry{target: folder})
	}
	return files
}

func cached(ctx context.Context, eng *engine.Engine, ref string, create func() error) (Image, error) {
	if found, err := lookUp(ctx, eng, ref); !engine.IsNotFound(err) {
		return found, err
	}
	if err := create(); err != nil {
		return Image{}, fmt.Errorf("cannot make image %s: %w", ref, err)
	}
	return lookUp(ctx, eng, ref)
}

func lookUp(ctx context.Context, eng *engine.Engine, ref string) (Image, error) {
	found, err := eng.Image(ctx, ref)
	return Image{Ref: ref, ID: found.ID}, err
}

var cachedName = regexp.MustCompile(`^(tierloop(-extended)?:[0-9a-f]{16}|` + Built + `:[0-9a-f]{12}|` + Held + `:\w+-\w+)$`)

// IsCached reports whether a name is one that a run gives, and would give again if it were missing.
func IsCached(name string) bool { return cachedName.MatchString(name) }
