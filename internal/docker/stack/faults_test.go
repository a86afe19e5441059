package stack

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/docker/docker/api/types/network"

	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
	"tierloop/internal/test/relay"
)

// Not parallel: it sets DOCKER_HOST.
func TestRemoteEngineThatDrops(t *testing.T) {
	link := relay.New(t)
	t.Setenv("DOCKER_HOST", link.Host)
	r := newRig(t, "")
	check(t, os.Chmod(r.write("token", "only on this machine"), 0o600))
	r.load("services: {gps-denied-onboard: {secrets: [token, {source: owned, uid: '7', gid: '8'}], read_only: true}}\n" +
		"secrets: {token: {file: token}, owned: {environment: RUN_ID}}")
	s, ctx := r.up(), t.Context()
	wantText(t, r.run(s, script("cat /run/secrets/*; stat -c owner=%u:%g /run/secrets/owned")), "owner=7:8", r.options.RunID, "TEST ONLY", "only on this machine")

	u := s.SUT()
	check(t, u.Reset(ctx, script("sleep 1000"), r.dir))
	check(t, u.Start(ctx))
	if kinds := docker(t, "inspect", "--format={{range .Mounts}}{{if eq .Type `bind`}}{{.Source}}{{end}}{{end}}", u.current.id, s.services[compose.Runner].id); kinds != "" {
		t.Errorf("a remote engine is asked to bind %s", kinds)
	}

	link.Drop()
	<-s.Died()
	wantError(t, s.Err(), "lost contact with e2e-runner")
	<-u.Exited()
	_, err := u.Health(ctx)
	wantError(t, err, "lost contact with the SUT") // and not that it exited
	check(t, s.Down(ctx))
}

func TestSubnetsAreSmallAndRetried(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, ""), t.Context()
	s := must(newStack(r.eng, r.project, r.options))(t)
	defer func() { check(t, s.Down(ctx)) }()
	options := network.CreateOptions{Internal: true, Options: map[string]string{compose.NoHostAddress: "true"}, Labels: s.labels(nil)}
	subnet := func(pick func() string) string {
		name := s.id + "-" + token()
		check(t, createNetwork(ctx, r.eng, name, options, pick))
		return must(r.eng.Network(ctx, name))(t).IPAM.Config[0].Subnet
	}
	taken := subnet(randomSubnet)
	wantText(t, taken, "10.199.", "/26")

	tries := 0
	second := subnet(func() string {
		if tries++; tries < 3 {
			return taken
		}
		return randomSubnet()
	})
	wantText(t, second, "10.199.", "/26")
	if fromPool := subnet(func() string { return taken }); tries < 3 || second == taken || fromPool == taken {
		t.Errorf("after %d tries, the subnets are %s, %s and %s", tries, taken, second, fromPool)
	}

	options.IPAM = &network.IPAM{Config: []network.IPAMConfig{{Subnet: taken}}}
	wantError(t, createNetwork(ctx, r.eng, s.id+"-fixed", options, nil), "its subnet is in use")
}

// Exhausting the pools for real would fail every other user of the engine, so
// these are the words of Engine 20.10 and of 27.
func TestExhaustedPoolsAreToldFromAnOverlap(t *testing.T) {
	for _, words := range []string{
		"could not find an available, non-overlapping IPv4 address pool among the defaults to assign to the network",
		"all predefined address pools have been fully subnetted",
	} {
		if err := errors.New(words); !exhausted(err) || overlaps(err) {
			t.Errorf("%q is misread", words)
		}
	}
}

func TestOnlyDeadStacksAreDead(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, "services: {gps-denied-onboard: {shm_size: 1m}}"), t.Context()
	s := r.up()
	must(s.sut.spare.wait(ctx))(t)
	wantLife := func(want Life, when string) Found {
		t.Helper()
		found := must(Find(ctx, r.eng, r.options.RunID))(t)
		if len(found) != 1 || found[0].Life != want {
			t.Fatalf("%s, found %+v, want one %s stack", when, found, want)
		}
		return found[0]
	}
	wantLife(Live, "while it holds its lock")
	check(t, s.state.lock.Unlock())
	wantLife(Dead, "once it has lost its lock")

	// From another machine the lock is not there to see.
	check(t, os.Remove(filepath.Join(s.state.dir, lockName)))
	wantLife(Live, "while its worker is connected")
	check(t, s.Worker().Close())
	<-s.Died()
	wantLife(Dead, "once its connection has closed")

	check(t, r.eng.Remove(ctx, s.services[compose.Runner].id))
	found := wantLife(Live, "while it may be starting")
	resources := must(list(ctx, r.eng, labelStack+"="+s.id))(t)
	if life := must(judge(ctx, r.eng, resources, time.Now().Add(2*startUpAllowance)))(t); life != Dead {
		t.Errorf("long after it should have started, it is %s", life)
	}

	// The same stack label, but not the mark of a run of ours.
	foreign := docker(t, "volume", "create", "--label="+labelStack+"="+s.id)
	check(t, found.Remove(ctx, r.eng))
	docker(t, "volume", "rm", foreign)
	if _, err := os.Stat(s.state.dir); r.leftovers() != "" || err == nil {
		t.Errorf("left: %q, or %s", r.leftovers(), s.state.dir)
	}
}

func TestOnlyUnusedCachedImagesAreRemoved(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, ""), t.Context()
	mark := "test=" + token()
	made := func(name string) string {
		id := docker(t, "create", "--label="+mark, "--label=name="+name, "--label=tierloop.image=cached", shellImage)
		defer docker(t, "rm", id)
		docker(t, "commit", id, name)
		t.Cleanup(func() { check(t, r.eng.RemoveImage(context.Background(), name)) })
		return name
	}
	unused, used := made("tierloop:"+digest(token())), made("tierloop:"+digest(token()))
	made("tierloop-test:" + token())
	if loaded := must(r.eng.Image(ctx, r.own))(t); loaded.Metadata.LastTagTime.IsZero() {
		t.Error("a loaded image has no date, and so counts as old")
	}
	user := must(r.eng.Create(ctx, engine.Spec{Config: helper(used, holdCommand).Config}))(t)
	defer func() { check(t, r.eng.Remove(ctx, user)) }()

	if removed := must(RemoveCachedImages(ctx, r.eng, time.Now().Add(-time.Hour), mark))(t); removed != nil {
		t.Errorf("new images were removed: %v", removed)
	}
	if removed := must(RemoveCachedImages(ctx, r.eng, time.Now(), mark))(t); len(removed) != 1 || removed[0] != unused {
		t.Errorf("removed %v, want only %s", removed, unused)
	}
}
