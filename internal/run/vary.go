package run

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"tierloop/internal/base/exit"
	"tierloop/internal/config"
	"tierloop/internal/data/fixture"
	"tierloop/internal/evidence/summary"
	"tierloop/internal/plan"
)

// variant is what rows have that share the values of --vary. A run without it has one.
type variant struct {
	cfg   *config.Config
	data  *fixture.Source
	items []plan.Item
}

func variantsOf(cfg *config.Config, items []plan.Item) (all []variant) {
	for _, c := range cfg.Variants() {
		all = append(all, variant{cfg: c, data: fixture.For(c)})
	}
	for _, item := range items {
		all[item.Variant].items = append(all[item.Variant].items, item)
	}
	return all
}

// cfgOf is the configuration of an item's rows. s.cfg has only what holds for the stack or the whole run.
func (s *setup) cfgOf(item *plan.Item) *config.Config { return s.variants[item.Variant].cfg }

// named says which values an error comes from.
func (v variant) named(err error) error {
	if err == nil || len(v.cfg.Varied()) == 0 {
		return err
	}
	return fmt.Errorf("with %s: %w", summary.Settings(v.cfg.Varied()), err)
}

// checkVariants finds what the first configuration has, and a later one lacks.
func (s *setup) checkVariants() error {
	for _, v := range s.variants[1:] {
		if _, err := v.cfg.Check(demandsOf(v.items)); err != nil {
			return exit.With(exit.Usage, v.named(err))
		}
	}
	return nil
}

// loadData reads or builds what the scenarios will ask for.
func (s *setup) loadData(ctx context.Context) error {
	s.console.Status("preparing the flight data")
	var said sync.Map // most warnings hold for every variant
	warn := func(warning string) {
		if _, again := said.LoadOrStore(warning, true); !again {
			s.console.Notice("warning: %s", warning)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, v := range s.variants {
		group.Go(func() error { return v.named(v.loadData(ctx, warn)) })
	}
	return group.Wait()
}

// split gives each kind of stack that --vary asks for a setup of its own, with its items.
func (s *setup) split(ctx context.Context) error {
	keys := make([]string, len(s.variants))
	for i, v := range s.variants {
		keys[i] = s.cfg.StackKey(v.cfg)
	}
	if len(slices.Compact(slices.Clone(keys))) == 1 {
		s.parts = []*setup{s}
		return nil
	}
	if s.Attached {
		return exit.With(exit.Usage, errors.New("--vary cannot change a stack that plain Compose started: use tierloop run"))
	}
	made := map[string]bool{}
	for i, v := range s.variants {
		if len(v.items) == 0 || made[keys[i]] {
			continue
		}
		made[keys[i]] = true
		part := new(*s)
		part.cfg = v.cfg
		part.take(slices.DeleteFunc(slices.Clone(s.items), func(item plan.Item) bool { return keys[item.Variant] != keys[i] }))
		if err := part.loadProject(ctx); err != nil {
			return exit.With(exit.Usage, v.named(err))
		}
		s.parts = append(s.parts, part)
	}
	return nil
}

// makeAllImages makes the images of each part, and lists all of them for run.json.
func (s *setup) makeAllImages(ctx context.Context) error {
	all := map[string]string{}
	for _, part := range s.parts {
		if err := part.makeImages(ctx); err != nil {
			return err
		}
		for name, id := range part.images {
			if first, known := all[name]; known && first != id {
				name += " with " + summary.Settings(part.cfg.Varied())
			}
			all[name] = id
		}
	}
	s.images = all
	return nil
}
