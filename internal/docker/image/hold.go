package image

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"tierloop/internal/docker/engine"
)

// The repositories of the tags that we give to users' images.
const (
	// Held keeps an image for one run. The containerd image store deletes an
	// image as soon as a build or a pull takes its only tag.
	Held = "tierloop-run"
	// Built names the last build of a service that has no image name, and so keeps it as the next build's cache.
	Built = "tierloop-build"
)

// HoldTag returns a new tag that Release removes for this owner.
func HoldTag(owner string) string { return Held + ":" + owner + "-" + rand.Text()[:8] }

// Holder returns the owner of a tag from HoldTag, and whether it is one.
func Holder(tag string) (string, bool) {
	rest, ok := strings.CutPrefix(tag, Held+":")
	owner, _, _ := strings.Cut(rest, "-")
	return owner, ok
}

// Release removes an owner's tags.
func Release(ctx context.Context, eng *engine.Engine, owner string) error {
	tags, err := eng.Tags(ctx, Held+":"+owner+"-*")
	for _, tag := range tags {
		err = errors.Join(err, eng.Untag(ctx, tag))
	}
	return err
}
