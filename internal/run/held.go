package run

import (
	"context"

	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
)

// heldImages are the tags that keep a run's images. They come before the run has
// a folder, and "tierloop up" has none, so they have a reaper of their own.
type heldImages struct{ dismiss func(workLeft bool) }

func (h *heldImages) tag(owner string) (_ string, err error) {
	if h.dismiss == nil {
		h.dismiss, err = startReaper(owner, "", nil)
	}
	return image.HoldTag(owner), err
}

func (h *heldImages) release(eng *engine.Engine, owner string) {
	if h.dismiss != nil {
		h.dismiss(image.Release(context.Background(), eng, owner) != nil)
	}
}
