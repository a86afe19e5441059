package image

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"

	"github.com/docker/docker/api/types/container"

	"tierloop/internal/engine"
)

// Onto is Around for a machine that lacks the program's libraries: they come
// from the local image base.
func Onto(ctx context.Context, eng *engine.Engine, ref, base, program, target string, labels map[string]string) (_ Image, err error) {
	config := container.Config{Image: base, Entrypoint: []string{target}, User: User, Labels: map[string]string{Label: Added}}
	maps.Copy(config.Labels, labels)
	id, err := eng.Create(ctx, engine.Spec{Name: "tierloop-onto-" + rand.Text(), Config: config})
	if err != nil {
		return Image{}, fmt.Errorf("base image %s: %w", base, err)
	}
	defer func() { err = errors.Join(err, eng.Remove(context.WithoutCancel(ctx), id)) }()
	if err := eng.CopyIn(ctx, id, "/", tree{{target: target, source: program}, {target: "/tmp"}}.writeTar); err != nil {
		return Image{}, err
	}
	if err := eng.Commit(ctx, id, ref); err != nil {
		return Image{}, fmt.Errorf("cannot make image %s: %w", ref, err)
	}
	return lookUp(ctx, eng, ref)
}
