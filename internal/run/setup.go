package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e"
	"tierloop/e2e/docker"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/exit"
	"tierloop/internal/config"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
	"tierloop/internal/docker/stack"
	"tierloop/internal/evidence/console"
	"tierloop/internal/fc"
	"tierloop/internal/fc/sitl"
	"tierloop/internal/plan"
)

// setup is all that is settled before a stack starts. Whatever is wrong with
// the configuration, the images or the data shows here, and starts nothing.
type setup struct {
	Options
	cfg     *config.Config
	console *console.Console
	plan    *plan.Plan
	items   []plan.Item // those that run, longest first
	peers   []string    // the services that they need

	variants []variant // by Item.Variant
	parts    []*setup  // one for each kind of stack, which is mostly this one alone

	passkey     mavlink.Key
	passkeyFile []byte
	project     *compose.Project

	owner      string // marks what the run makes in Docker
	held       *heldImages
	collectors *collectors
	engine     *engine.Engine
	images     map[string]string
	composed   *stack.Composed // under plain Compose
}

// unsettled has checked and made nothing yet.
func unsettled(o Options) *setup {
	return &setup{Options: o, cfg: o.Config, console: console.New(o.Out), owner: stack.NewOwner(), held: new(heldImages), collectors: new(collectors)}
}

func newSetup(ctx context.Context, o Options) (*setup, error) {
	s := unsettled(o)
	if err := s.settle(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *setup) settle(ctx context.Context) error {
	if s.Attached {
		if err := s.findComposed(ctx); err != nil {
			return err
		}
	}
	if err := s.check(ctx); err != nil {
		return errors.Join(err, s.missingFirmware(ctx))
	}
	if len(s.items) == 0 {
		return nil
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	if err := s.split(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.loadData(ctx) })
	if !s.Attached {
		group.Go(func() error { return s.makeAllImages(ctx) })
	}
	return group.Wait()
}

func (s *setup) connect(ctx context.Context) (err error) {
	if s.engine == nil {
		s.engine, err = engine.Connect(ctx)
	}
	return err
}

func (s *setup) close() {
	s.console.Close()
	s.collectors.close()
	s.held.release(s.engine, s.owner)
	if s.engine != nil {
		_ = s.engine.Close() // nothing is left to lose
	}
}

// check finds every problem that needs no engine, and reports them together.
func (s *setup) check(ctx context.Context) error {
	var planErr, composeErr error
	passkeyErr := s.readPasskey()
	if !s.Attached {
		composeErr = s.loadProject(ctx) // first, since it may bind the SUT
	}
	if s.plan, planErr = makePlan(ctx, s.cfg, s.Scenarios, s.collectors); planErr == nil {
		s.items = s.plan.Runnable()
	} else if exit.Of(planErr) != exit.Usage { // the engine's
		return planErr
	}
	s.variants = variantsOf(s.cfg, s.items)
	warnings, bindingErr := s.cfg.Check(demandsOf(s.items))
	if err := errors.Join(bindingErr, planErr, passkeyErr, composeErr); err != nil {
		return exit.With(exit.Usage, err)
	}
	for _, warning := range warnings {
		s.console.Notice("warning: %s", warning)
	}
	s.take(s.items)
	return s.checkVariants()
}

// take makes these the items to run.
func (s *setup) take(items []plan.Item) {
	s.items, s.peers = items, nil
	for i := range items {
		s.peers = append(s.peers, peersOf(s.cfgOf(&items[i]), &items[i])...)
	}
	slices.Sort(s.peers)
	s.peers = slices.Compact(s.peers)
}

// peersOf names the services that an item needs.
func peersOf(cfg *config.Config, item *plan.Item) []string {
	var peers []string
	needs := item.Scenario.Needs
	if controller, err := fc.Named(item.Adapter); err == nil && needs.Has(e2e.FlightController) {
		peers = append(peers, controller.Service)
	}
	if needs.Has(e2e.GroundStation) {
		peers = append(peers, compose.GCS)
	}
	if needs.Has(e2e.Satellite) && cfg.Satellite.URL == "" {
		peers = append(peers, compose.Satellite)
	}
	return peers
}

func (s *setup) readPasskey() (err error) {
	if file := s.cfg.Passkey.File; file != "" {
		s.passkeyFile, err = os.ReadFile(file)
	} else {
		s.passkeyFile, err = docker.Files.ReadFile(docker.PasskeyFile)
	}
	if err == nil {
		s.passkey, err = mavlink.ParseKey(s.passkeyFile)
	}
	if err != nil {
		return fmt.Errorf("passkey.file %s: %w", s.cfg.Passkey.File, err)
	}
	return nil
}

func (s *setup) loadProject(ctx context.Context) (err error) {
	cfg := s.cfg
	s.project, err = compose.Load(ctx, compose.Source{
		Files: cfg.Stack.ComposeFiles, Profiles: cfg.Stack.Profiles, Env: map[string]string{"RUN_ID": cfg.Run.ID},
		Substitute: cfg.Substitute, Reserved: cfg.SUTVariables(), Tier2: cfg.Run.Tier == 2,
		Hold: func() (string, error) { return s.held.tag(s.owner) },
	})
	if err != nil {
		return err
	}
	for _, notice := range s.project.Notices {
		s.console.Notice("%s", notice)
	}
	if s.project.OwnSUT() {
		cfg.BindSUT()
	}
	s.project.Set(compose.SUT, compose.Override{Image: cfg.SUT.Image, Build: cfg.SUT.Build.Context, Dockerfile: cfg.SUT.Build.Dockerfile})
	s.project.SetSUTPaths(compose.Paths(cfg.SUT.Paths))
	s.project.Set(compose.Satellite, compose.Override{Env: cfg.Satellite.Auth.Credentials().Env()})
	s.project.SetPasskey(s.passkeyFile)
	return nil
}

func (s *setup) makeImages(ctx context.Context) error {
	s.console.Status("preparing images")
	own, err := image.Self(ctx, s.engine)
	if err != nil {
		return err
	}
	var missing []error
	for _, c := range s.controllers() {
		if adapter, service := e2e.Adapter(c.Name), c.Service; s.cfg.RealFC(adapter) {
			bound := s.cfg.Firmware(adapter)
			firmware, args, err := sitl.Service(ctx, s.engine, adapter, bound.Image, bound.Binary)
			s.project.Set(service, compose.Override{Image: firmware.ID, Args: args})
			missing = append(missing, err)
		}
	}
	if err := errors.Join(missing...); err != nil {
		return err
	}
	if s.engine.SharesFiles() {
		s.project.SetInputs(s.cfg.Data.Dir, s.cfg.Data.ExpectedResults)
	}
	if s.images, err = s.project.Images(ctx, s.engine, own.ID, os.Stderr); err != nil {
		return err
	}
	for i := range s.items {
		if err := s.resolveImages(ctx, &s.items[i]); err != nil {
			return err
		}
	}
	return nil
}

// resolveImages pulls the images that only some rows use.
func (s *setup) resolveImages(ctx context.Context, item *plan.Item) (err error) {
	if ref := s.cfg.SUT.For(cellOf(item)).Image; ref != s.cfg.SUT.Image && s.cfg.Run.Tier == 1 {
		s.images[fmt.Sprint(compose.SUT, " ", item.Cell)], err = s.project.SUTImage(ctx, s.engine, ref, os.Stderr)
	}
	if err == nil && item.Command != nil && item.Command.Image != "" {
		s.images[item.Scenario.ID], err = s.project.Image(ctx, s.engine, item.Command.Image, os.Stderr)
	}
	return err
}

func (s *setup) stackOptions(owner, logDir string) stack.Options {
	return stack.Options{
		RunID: s.cfg.Run.ID, Owner: owner, Services: s.peers,
		LogDir: logDir, LogLimit: int64(s.cfg.Stack.LogLimit), StateDir: filepath.Join(s.cfg.Run.CacheDir, "stacks"),
		FDRCap: int64(s.cfg.Stack.FDRCap), ReadyTimeout: s.cfg.Stack.ReadyTimeout,
	}
}
