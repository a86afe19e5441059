package bench

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/api/sut"
	"tierloop/internal/base/poll"
	"tierloop/internal/config"
	"tierloop/internal/test/benchtest"
	"tierloop/internal/test/testenv"
	"tierloop/internal/wire"
)

// Tests take turns on a few boards, since booting one costs seconds.
var boards struct {
	sync.Mutex
	idle []*benchtest.Board
}

func TestMain(m *testing.M) {
	code := m.Run()
	for _, board := range boards.idle {
		if err := board.Close(); err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	os.Exit(code)
}

// rig is an enrolled board on which the SUT's own build is running, with a
// real flight's record in its FDR folder. Whatever the test does, the board
// must be like that again when it ends.
type rig struct {
	*testing.T
	*benchtest.Board
	binary string
	found  string

	mu      sync.Mutex
	notices []string
}

func newRig(t *testing.T) *rig {
	testenv.Docker(t)
	testenv.Tool(t, "ssh")
	r := &rig{T: t, binary: testenv.Binary(t)}
	boards.Lock()
	if n := len(boards.idle); n > 0 {
		r.Board, boards.idle = boards.idle[n-1], boards.idle[:n-1]
	}
	boards.Unlock()
	if r.Board == nil {
		var err error
		if r.Board, err = benchtest.Start(t.Context(), r.binary); errors.Is(err, benchtest.ErrCannotBuild) {
			testenv.Missing(t, "%v", err)
		}
		testenv.Check(t, err)
		t.Cleanup(func() {
			if t.Failed() && r.found == "" {
				_ = r.Close()
			}
		})
		testenv.Check(t, Enroll(t.Context(), benchtest.Host, r.SSHConfig))
		r.sh("systemctl start " + benchtest.Unit)
	}
	r.sut(idleSUT)
	var err error
	r.found, err = r.State(t.Context())
	testenv.Check(t, err)
	t.Cleanup(func() {
		if err := r.AwaitState(context.Background(), r.found); err != nil || t.Failed() {
			journal, _ := r.Shell(context.Background(), "journalctl -n 20 -u 'gps-denied*' -u 'tierloop-*'")
			t.Errorf("%s\n%v", journal, errors.Join(err, r.Close()))
			return
		}
		boards.Lock()
		defer boards.Unlock()
		boards.idle = append(boards.idle, r.Board)
	})
	return r
}

func (r *rig) sh(script string) string {
	r.Helper()
	out, err := r.Shell(context.Background(), script)
	testenv.Check(r.T, err)
	return out
}

// change alters the board until the test ends.
func (r *rig) change(do, undo string) {
	r.Helper()
	r.sh(do)
	r.Cleanup(func() { r.sh(undo) })
}

// sut makes a shell script the SUT of test launches.
func (r *rig) sut(script string) {
	r.sh("cat >/opt/sut.sh <<'END'\n" + script + "\nEND")
}

const idleSUT = `echo started; echo record >"$FDR_DIR/flight.bin"; exec sleep 1000`

func (r *rig) options(settings ...string) Options {
	r.Helper()
	c, err := config.Load(config.Source{Set: append([]string{
		"run.id=test", "run.tier=2", "bench.host=" + benchtest.Host, "bench.ssh_config=" + r.SSHConfig,
		"bench.stand_in=true", "bench.sample_interval=100ms",
	}, settings...)})
	testenv.Check(r.T, err)
	return Options{
		Config: c, Units: []string{c.SUT.Unit}, Passkey: []byte("test key"), Dial: wire.Direct, Dir: r.TempDir(),
		Find: func(context.Context, string) (string, error) { return r.binary, nil },
		Notice: func(text string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.notices = append(r.notices, text)
		},
	}
}

// acquire borrows the board until the test ends, unless it is released before.
func (r *rig) acquire(settings ...string) *Bench {
	r.Helper()
	return r.acquireWith(r.options(settings...))
}

func (r *rig) acquireWith(o Options) *Bench {
	r.Helper()
	b, err := Acquire(r.Context(), o)
	testenv.Check(r.T, err)
	r.Cleanup(func() {
		if !errors.Is(b.Err(), errReleased) {
			testenv.Check(r.T, b.Release(context.Background()))
		}
	})
	return b
}

func (r *rig) refused(settings ...string) error {
	r.Helper()
	b, err := Acquire(r.Context(), r.options(settings...))
	if err == nil {
		testenv.Check(r.T, b.Release(r.Context()))
	}
	return err
}

func launchOf(b *Bench, peers config.Addresses) sut.Launch {
	return b.Config.Launch(config.Cell{Adapter: "ardupilot", Strategy: "okvis2"}, peers)
}

// start begins a scenario and returns its evidence folder.
func (r *rig) start(b *Bench) string {
	r.Helper()
	dir := r.TempDir()
	testenv.Check(r.T, b.Reset(r.Context(), launchOf(b, config.Addresses{}), dir))
	testenv.Check(r.T, b.Start(r.Context()))
	return dir
}

func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	testenv.Check(r.T, poll.Until(ctx, func(context.Context) error {
		if !holds() {
			return errors.New("never saw " + what)
		}
		return nil
	}))
}

func (r *rig) awaitNotice(part string) {
	r.Helper()
	r.await("a notice with "+part, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return strings.Contains(strings.Join(r.notices, "\n"), part)
	})
}

func (r *rig) awaitSamples(b *Bench, more int) {
	r.Helper()
	want := len(b.Samples()) + more
	r.await("more samples", func() bool { return len(b.Samples()) >= want })
}

func (r *rig) awaitFDR(b *Bench) {
	r.Helper()
	r.await("an FDR record", func() bool {
		files, err := b.Site().ListFDR(r.Context())
		return err == nil && len(files) > 0 && files[0].Size > 0
	})
}

func (r *rig) awaitExit(b *Bench) {
	r.Helper()
	select {
	case <-b.Exited():
	case <-time.After(time.Minute):
		r.Fatal("the SUT has not exited")
	}
}

func (r *rig) wantHealth(b *Bench, want sut.Health) {
	r.Helper()
	if got, err := b.Health(r.Context()); err != nil || got != want {
		r.Fatalf("health is %+v (%v), want %+v", got, err, want)
	}
}

func (r *rig) read(path ...string) string {
	r.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	testenv.Check(r.T, err)
	return string(content)
}

// column returns one column of a CSV file, without its heading.
func (r *rig) column(dir, file, name string) (cells []string) {
	r.Helper()
	rows, err := csv.NewReader(strings.NewReader(r.read(dir, file))).ReadAll()
	testenv.Check(r.T, err)
	for i, heading := range rows[0] {
		if heading == name {
			for _, row := range rows[1:] {
				cells = append(cells, row[i])
			}
			return cells
		}
	}
	r.Fatalf("%s has no column %s", file, name)
	return nil
}

func (r *rig) acquireOverCable(settings ...string) (*Bench, *benchtest.Cable) {
	cable, err := r.NewCable()
	testenv.Check(r.T, err)
	r.Cleanup(func() { _ = cable.Close() })
	return r.acquire(append(settings, r.sshTo(cable.Addr().String(), r.HostKey()))...), cable
}

// cutMidScenario starts a scenario over a cable, and then cuts that.
func (r *rig) cutMidScenario(lease string) (_ *Bench, _ *benchtest.Cable, dir string) {
	b, cable := r.acquireOverCable(lease)
	dir = r.start(b)
	r.awaitFDR(b)
	r.awaitSamples(b, 1)
	cable.Cut()
	return b, cable, dir
}

func (r *rig) sshTo(address, hostKey string) (setting string) {
	path := filepath.Join(r.TempDir(), "ssh_config")
	testenv.Check(r.T, r.WriteSSHConfig(path, address, hostKey))
	return "bench.ssh_config=" + path
}

func (r *rig) same(what string, want, got any) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
