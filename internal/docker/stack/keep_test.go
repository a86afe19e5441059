package stack

import (
	"errors"
	"testing"

	"tierloop/internal/docker/compose"
)

func TestKeptStackServesRunAfterRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.realWorker = true
	r.load("")
	ctx, name := t.Context(), token()
	reopen := func() (*Stack, error) {
		options := r.options
		options.RunID, options.Owner, options.Services = r.options.RunID+"-guest", NewOwner(), []string{compose.Satellite}
		return Reopen(ctx, r.eng, r.project, options, name)
	}
	declines := func(want error, parts ...string) {
		t.Helper()
		_, err := reopen()
		if wantError(t, err, parts...); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	declines(ErrNotKept)
	check(t, Keep(ctx, r.eng, r.project, r.options, name))
	if found := must(Find(ctx, r.eng, r.options.RunID))(t); len(found) != 1 || found[0].Life != Kept {
		t.Errorf("found %+v, want one kept stack", found)
	}

	for range 2 {
		s := must(reopen())(t)
		if s.lease.spare == "" {
			t.Error("no holder was waiting")
		}
		if viaAttach(t, s) && r.eng.SharesFiles() {
			t.Error("files did not take the shortcut")
		}
		declines(ErrBusy)
		if _, err := RemoveKept(ctx, r.eng, name); !errors.Is(err, ErrBusy) {
			t.Fatalf("removing a stack in use: %v", err)
		}
		// The first SUT leaves a mark in its namespace's files.
		launch := script(`until wget -qO- http://mock-suite-sat-service:8080/mock/audit; do sleep 0.1; done; ls /dev/shm/mark; touch /dev/shm/mark`)
		wantText(t, r.run(s, launch), "[]", "No such file")
		check(t, s.Down(ctx))
		if left := docker(t, "ps", "-aq", "--filter=label="+LabelRun+"="+s.options.RunID); left != "" {
			t.Errorf("the run left %s", left)
		}
	}

	r.project.Set(compose.Satellite, compose.Override{Env: map[string]string{"CHANGED": "1"}})
	declines(ErrStale, "settings of mock-suite-sat-service have changed")
	r.load("")
	docker(t, "kill", docker(t, "ps", "-q", "--filter=label="+labelKept+"="+name, "--filter=label="+labelService+"="+compose.Satellite))
	declines(ErrStale, "mock-suite-sat-service exited with status 137")

	if !must(RemoveKept(ctx, r.eng, name))(t) || must(RemoveKept(ctx, r.eng, name))(t) {
		t.Error("want the stack to be found once")
	}
}
