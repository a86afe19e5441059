// Package sitl gets the makers' simulators into images: it downloads them, makes
// an image around one, and adds the tap to such an image.
package sitl

import (
	"cmp"
	"context"
	"fmt"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/linuxbuild"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
	"tierloop/internal/fc"
)

// AddedImage is the name that "sitl add" gives its image.
func AddedImage(adapter e2e.Adapter) string { return "tierloop-sitl-" + string(adapter) + ":latest" }

// AddedBinary is where "sitl add" puts the firmware in that image.
func AddedBinary(adapter e2e.Adapter) string { return "/opt/firmware/" + controller(adapter).Program }

// controller returns an adapter's record. The caller has checked the name.
func controller(adapter e2e.Adapter) fc.Controller {
	c, err := fc.Named(string(adapter))
	if err != nil {
		panic(err)
	}
	return c
}

// Service returns the image in which the tap runs real firmware, and the
// arguments that "serve" needs for it. ref and binary are the user's own image
// and the firmware's path in it; both are empty for what "sitl add" made.
func Service(ctx context.Context, eng *engine.Engine, adapter e2e.Adapter, ref, binary string) (image.Image, []string, error) {
	base := cmp.Or(ref, AddedImage(adapter))
	found, err := eng.Image(ctx, base)
	switch {
	case engine.IsNotFound(err) && ref == "":
		return image.Image{}, nil, exit.Errorf(exit.Usage,
			"no real %[1]s firmware has been added\n  download it: tierloop sitl pull %[1]s\n  or add your own: tierloop sitl add %[1]s PATH\n  or do without: --fc stand-in", adapter)
	case engine.IsNotFound(err):
		return image.Image{}, nil, exit.Errorf(exit.Usage, "fc.%s.image: the engine has no image %s\n  build it, or get it: docker pull %[2]s", adapter, ref)
	case err != nil:
		return image.Image{}, nil, fmt.Errorf("image %s: %w", base, err)
	}
	build, err := linuxbuild.Find(ctx, found.Architecture) // the engine may be emulating it
	if err != nil {
		return image.Image{}, nil, err
	}
	made, err := image.Extend(ctx, eng, base, build)
	return made, []string{"--firmware", cmp.Or(binary, AddedBinary(adapter))}, err
}
