package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/bench"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
	"tierloop/internal/fc/sitl"
	"tierloop/internal/plan"
)

// examination goes through a run's own set-up, and carries on after a problem.
type examination struct {
	*setup
	tell func(bench.Finding)
}

// Examine tells, one finding at a time, whether Run could start with these options.
func Examine(ctx context.Context, o Options, tell func(bench.Finding)) {
	e := examination{unsettled(o), tell}
	defer e.close()
	e.check("configuration", cmp.Or(e.cfg.File(), "no tierloop.yaml; tierloop init writes one"), e.setup.check(ctx))
	if e.examineEngine(ctx) && e.project != nil {
		e.examineStack(ctx)
		e.examineImages(ctx)
		e.examineFirmware(ctx)
	}
	e.examineData(ctx)
	e.examineDisk("results", e.cfg.Run.ResultsDir, "run.results_dir")
	e.examineDisk("cache", e.cfg.Run.CacheDir, "run.cache_dir")
	if e.cfg.Run.Tier == 2 && len(e.cfg.Bench.Host) > 0 {
		for _, finding := range bench.Check(ctx, e.cfg) {
			tell(finding)
		}
	}
}

func (e examination) check(name, detail string, err error) bool {
	e.tell(bench.Finding{Name: name, Detail: detail, Err: err})
	return err == nil
}

func (e examination) warn(name, format string, args ...any) {
	e.tell(bench.Finding{Name: name, Err: fmt.Errorf(format, args...), Warning: true})
}

func (e examination) examineEngine(ctx context.Context) bool {
	var err error
	if e.engine, err = engine.Connect(ctx); err != nil {
		return e.check("engine", "", err)
	}
	version, err := e.engine.Version(ctx)
	if !e.check("engine", "Docker "+version+" at "+e.engine.Host(), err) {
		return false
	}
	own, err := image.Self(ctx, e.engine)
	return e.check("harness image", own.Ref, err)
}

func (e examination) examineStack(ctx context.Context) {
	warnings, err := e.project.CheckEngine(ctx, e.engine)
	for _, warning := range warnings {
		e.warn("stack", "%s", warning)
	}
	if err != nil || len(warnings) == 0 {
		e.check("stack", "the engine can run it", err)
	}
}

func (e examination) examineImages(ctx context.Context) {
	if !e.cfg.OwnSUT() {
		e.warn("SUT", "the placeholder, so a run tests only the harness\n  bind yours: set sut.image or sut.build.context")
	} else if context := e.cfg.SUT.Build.Context; context != "" && e.cfg.Run.Tier == 1 {
		dockerfile := filepath.Join(context, cmp.Or(e.cfg.SUT.Build.Dockerfile, "Dockerfile"))
		_, err := os.Stat(dockerfile)
		if err != nil {
			err = exit.Errorf(exit.Usage, "%w\n  name it in sut.build.dockerfile", err)
		}
		e.check("SUT", "a run builds "+dockerfile, err)
	}
	refs := e.project.Foreign()
	for i, item := range e.items {
		if ref := e.cfg.SUT.For(cellOf(&e.items[i])).Image; ref != "" && e.cfg.Run.Tier == 1 {
			refs[ref] = compose.SUT
		}
		if item.Command != nil && item.Command.Image != "" {
			refs[item.Command.Image] = item.TestID
		}
	}
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		if _, err := e.engine.Image(ctx, ref); engine.IsNotFound(err) {
			e.warn("image of "+refs[ref], "the engine has no %s, so a run will try to pull it\n  build it, or get it now: docker pull %[1]s", ref)
		} else {
			e.check("image of "+refs[ref], ref, err)
		}
	}
}

func (e examination) examineFirmware(ctx context.Context) {
	for _, adapter := range e.adapters() {
		name, bound := string(adapter)+" firmware", e.cfg.Firmware(adapter)
		if e.cfg.RealFC(adapter) {
			_, _, err := sitl.Service(ctx, e.engine, adapter, bound.Image, bound.Binary)
			e.check(name, cmp.Or(bound.Image, sitl.AddedImage(adapter)), err)
		} else {
			e.warn(name, "a stand-in\n  for the real one: tierloop sitl pull %s, and run with --fc real", adapter)
		}
	}
}

// examineData leaves what is not bound at all to the configuration's finding.
func (e examination) examineData(ctx context.Context) {
	if e.plan == nil {
		return
	}
	var bound []string
	for _, input := range []struct {
		name, key, dir string
		need           e2e.Need
		real           bool
	}{
		{"flight data", "data.dir", e.cfg.Data.Dir, e2e.FlightData, e.cfg.RealData()},
		{"tile cache", "tile_cache.dir", e.cfg.TileCache.Dir, e2e.TileCache, e.cfg.RealTileCache()},
	} {
		switch _, err := os.Stat(input.dir); {
		case !plan.Needs(e.items).Has(input.need):
		case !input.real:
			e.warn(input.name, "synthetic\n  bind yours: set %s", input.key)
		case err != nil:
			return
		default:
			bound = append(bound, input.dir)
		}
	}
	if len(bound) > 0 {
		e.check("data", strings.Join(bound, ", "), e.loadData(ctx))
	}
}

// examineDisk looks at the nearest folder that exists, since a run makes the rest.
func (e examination) examineDisk(name, dir, key string) {
	const least, comfortable = 64 << 20, 2 << 30
	name, fix := "disk for "+name, "\n  free some space, or set "+key
	var stat unix.Statfs_t
	existing := dir
	err := unix.Statfs(existing, &stat)
	for errors.Is(err, unix.ENOENT) && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
		err = unix.Statfs(existing, &stat)
	}
	if err == nil {
		err = unix.Access(existing+"/.", unix.W_OK)
	}
	free := float64(stat.Bavail) * float64(stat.Bsize)
	detail := units.BytesSize(free) + " free at " + dir
	switch {
	case err != nil:
		e.check(name, "", fmt.Errorf("cannot write to %s: %w\n  set %s", dir, err, key))
	case free < least:
		e.check(name, "", errors.New("only "+detail+fix))
	case free < comfortable:
		e.warn(name, "only %s%s", detail, fix)
	default:
		e.check(name, detail, nil)
	}
}
