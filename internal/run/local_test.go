package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/mavlink"
	"tierloop/internal/api"
	"tierloop/internal/api/sut"
	"tierloop/internal/config"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/egress"
	"tierloop/internal/evidence/canary"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc"
	"tierloop/internal/service/gcs"
	"tierloop/internal/service/placeholder"
	"tierloop/internal/service/satmock"
	"tierloop/internal/service/scenario"
	"tierloop/internal/service/site"
	"tierloop/internal/service/worker"
	"tierloop/internal/test/fctest"
	"tierloop/internal/test/testenv"
	"tierloop/internal/wire"
)

func TestMain(m *testing.M) { testenv.OwnNetwork(m) }

// keepResults names a folder in which the runs of these tests are to stay.
const keepResults = "TEST_RESULTS_DIR"

// runLocally is "tierloop run" with every container replaced by goroutines of
// this process: the placeholder, the worker, the taps and the scenarios. Settings
// are as after --set, or "--vary KEY=A,B". run.fc=real takes the firmware that the environment names.
func runLocally(t *testing.T, scenarios []e2e.Scenario, settings ...string) (rows []results.Row, dir string) {
	t.Helper()
	ctx := t.Context()
	defaults := []string{
		"run.results_dir=" + cmp.Or(os.Getenv(keepResults), t.TempDir()), "run.cache_dir=" + filepath.Join(os.TempDir(), "tierloop-test-cache"),
		"run.vio_strategy=okvis2", "run.fc_adapter=ardupilot",
	}
	defaults = slices.DeleteFunc(defaults, func(d string) bool {
		key, _, _ := strings.Cut(d, "=")
		return slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, key+"=") })
	})
	source := config.Source{Set: defaults}
	for _, setting := range settings {
		if axis, varied := strings.CutPrefix(setting, "--vary "); varied {
			source.Vary = append(source.Vary, axis)
		} else {
			source.Set = append(source.Set, setting)
		}
	}
	cfg, err := config.Load(source)
	testenv.Check(t, err)
	s := unsettled(Options{Config: cfg, Scenarios: scenarios, Out: io.Discard, Attached: true})
	defer s.console.Close()
	testenv.Check(t, s.check(ctx))
	testenv.Check(t, s.loadData(ctx))
	working, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := &run{setup: s, began: time.Now(), canaries: canary.New(cfg, s.passkey), abort: abort}
	testenv.Check(t, r.createReport(ctx))

	l := &lane{run: r, stack: localStack(t, s)}
	testenv.Check(t, l.work(working, newQueue(r.sharedItems())))
	state, why := r.ending(ctx, working)
	if state == results.Aborted {
		t.Error(why)
	}
	testenv.Check(t, r.seal(ctx, state, why))
	rows = slices.Clone(r.report.Record().Rows)
	slices.SortFunc(rows, func(a, b results.Row) int { return a.Index - b.Index })
	return rows, r.report.Dir()
}

func localStack(t *testing.T, s *setup) *liveStack {
	t.Helper()
	stack := &liveStack{confirm: func(context.Context) error { return nil }}
	stack.ctx, stack.fail = context.WithCancelCause(context.WithoutCancel(t.Context()))
	listen := func() net.Listener { return testenv.Must(net.Listen("tcp", "127.0.0.1:0")) }
	options, mock := scenario.Options{HTTP: listen(), Clock: listen(), ControlToken: "token"}, listen()
	go testenv.Must(satmock.New(satmock.Options{Auth: s.cfg.Satellite.Auth.Credentials()})).Serve(stack.ctx, mock) //nolint:errcheck // its callers would say

	station := fctest.GroundStation(t, &s.passkey)
	places := []string{
		strings.TrimPrefix(config.MockURL, "http://"), mock.Addr().String(),
		fmt.Sprint(compose.Runner, ":", api.ClockPort), options.Clock.Addr().String(), cameraAddress, "127.0.0.1:0",
		fmt.Sprint(compose.GCS, ":", gcs.Port), station.SUT.String(), controlAddress(compose.GCS), station.Control.String(),
	}
	for _, c := range s.controllers() {
		tap := fctest.Tap(t, c.Name, firmwareFor(t, s.cfg, c), keyFor(c, &s.passkey))
		places = append(places, c.SUTAddress(), tap.SUTAddress(), strings.Replace(c.SUTAddress(), "udp:", "tcp:", 1), "tcp://"+tap.SUTStream.String(),
			c.ObserverAddress(), tap.Observer.String(), controlAddress(c.Service), tap.Control.String())
	}
	stack.reach = strings.NewReplacer(places...).Replace
	options.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		return wire.Direct(ctx, network, stack.reach(address))
	}

	root, mux := t.TempDir(), new(wire.Mux)
	dirs := site.Dirs{FDR: filepath.Join(root, "fdr"), Tiles: filepath.Join(root, "tiles"), Frames: filepath.Join(root, "frames")}
	testenv.Check(t, worker.Handle(stack.ctx, mux, dirs, options), os.WriteFile(filepath.Join(root, "passkey"), s.passkeyFile, 0o600))
	ours, theirs := net.Pipe()
	go wire.Accept(theirs, mux).Wait(stack.ctx)
	t.Cleanup(func() { stack.fail(errors.New("the test is over")) })

	stack.worker, stack.controlToken = worker.Connect(ours), options.ControlToken
	stack.services = s.probeServices(stack.ctx, func(string) string { return "" }, stack.worker, stack.controlToken)
	paths := s.cfg.SUT.Paths
	stack.host = &localHost{site: stack.worker.Site, localize: strings.NewReplacer(append(places,
		paths.FDR, dirs.FDR, paths.TileCache, dirs.Tiles, paths.Frames, dirs.Frames, paths.Passkey, filepath.Join(root, "passkey"))...).Replace}
	stack.spawn = func(ctx context.Context, id, token string, _ io.Writer) (*worker.Child, error) {
		ctx, stop := context.WithCancel(ctx)
		exited, i := make(chan error, 1), slices.IndexFunc(s.Scenarios, func(s e2e.Scenario) bool { return s.ID == id })
		go func() { exited <- s.Scenarios[i].Execute(ctx, "http://"+options.HTTP.Addr().String(), token) }()
		return &worker.Child{Exited: exited, Signal: func(syscall.Signal) { stop() }}, nil
	}
	return stack
}

func firmwareFor(t *testing.T, cfg *config.Config, c fc.Controller) string {
	t.Helper()
	if !cfg.RealFC(e2e.Adapter(c.Name)) {
		return ""
	}
	return testenv.Optional(t, "TIERLOOP_"+strings.ToUpper(c.Name)+"_BIN")
}

func keyFor(c fc.Controller, key *mavlink.Key) *mavlink.Key {
	if !c.Signs {
		return nil
	}
	return key
}

// localHost runs the placeholder in this process, or sut.command beside it.
type localHost struct {
	site     *site.Client
	localize func(string) string

	mu     sync.Mutex
	launch sut.Launch
	log    *os.File
	stop   context.CancelCauseFunc
	exited chan struct{}
	health sut.Health
}

func (h *localHost) Reset(_ context.Context, launch sut.Launch, dir string) (err error) {
	h.launch = launch
	h.log, err = os.Create(filepath.Join(dir, results.SUTLog))
	return err
}

func (h *localHost) Start(context.Context) error {
	ctx, stop := context.WithCancelCause(context.Background())
	exited := make(chan struct{})
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stop, h.exited, h.health = stop, exited, sut.Health{Running: true}
	go func() {
		defer close(exited)
		var ended sut.Health
		if err := h.run(ctx); err != nil && ctx.Err() == nil {
			fmt.Fprintln(h.log, err)
			ended.ExitCode = 1
		}
		stop(nil)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.health = ended
	}()
	return nil
}

func (h *localHost) run(ctx context.Context) error {
	if command := h.launch.Command; len(command) > 0 {
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		for name, value := range h.launch.Env {
			cmd.Env = append(cmd.Env, name+"="+h.localize(value))
		}
		cmd.Stdout, cmd.Stderr, cmd.Cancel = h.log, h.log, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		cmd.WaitDelay = h.launch.StopGrace
		return cmd.Run()
	}
	c, err := placeholder.FromEnv(func(name string) string { return h.localize(h.launch.Env[name]) })
	if err != nil {
		return err
	}
	c.Log = log.New(h.log, "", log.LstdFlags|log.Lmicroseconds|log.LUTC)
	return placeholder.Run(ctx, c)
}

func (h *localHost) end(cause error) error {
	h.mu.Lock()
	stop, exited := h.stop, h.exited
	h.mu.Unlock()
	if stop != nil {
		stop(cause)
		<-exited
	}
	return nil
}

func (h *localHost) Exited() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.exited
}

func (h *localHost) Health(context.Context) (sut.Health, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.health, nil
}

func (h *localHost) Stop(context.Context) error   { return h.end(nil) }
func (h *localHost) Kill(context.Context) error   { return h.end(placeholder.ErrKilled) }
func (h *localHost) Finish(context.Context) error { return h.log.Close() }
func (h *localHost) Site() *site.Client           { return h.site }
func (*localHost) Samples() []sut.Sample          { return nil }
func (*localHost) LinkTrouble() string            { return "" }
func (*localHost) Uncollected() []string          { return nil }

func (*localHost) Skew(context.Context) (site.Clock, error) { return site.Clock{}, nil }

func (*localHost) DialSUT(context.Context, int) (net.Conn, error) { return nil, errors.ErrUnsupported }

func (*localHost) Addresses(_ context.Context, a config.Addresses) (config.Addresses, error) {
	return a, nil
}

func (*localHost) ProbeEgress(context.Context, []string) (egress.Report, error) {
	return egress.Report{}, errors.New("there is no network to get out of without containers")
}
