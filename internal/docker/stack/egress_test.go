package stack

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"

	"tierloop/internal/api/sut"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/egress"
)

// leaks lists what got out, as "kind target".
func leaks(report egress.Report) (out []string) {
	for _, r := range report.FromSUT {
		if r.Reached {
			out = append(out, fmt.Sprint(r.Kind, " ", r.Target))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(out)))
}

func TestARootlessEnginesHostIsUntriedUnlessItWasReached(t *testing.T) {
	result := func(target string, reached bool) egress.Result {
		return egress.Result{Attempt: egress.Attempt{Kind: egress.TCP, Target: target}, Reached: reached}
	}
	got := withoutHost(egress.Report{
		Controls: []egress.Result{result(hostTarget, false), result(outsideTarget, false)},
		FromSUT:  []egress.Result{result(hostTarget, false), result(hostTarget, true), result(outsideTarget, false)},
	})
	if len(got.Controls) != 1 || len(got.FromSUT) != 2 || len(leaks(got)) != 1 || len(got.Untried) != 1 {
		t.Errorf("got %+v", got)
	}
}

// Load refuses each of the opened stacks, so they are opened here, behind its back.
func TestEgressProbe(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	s := r.up()
	u := s.SUT()
	check(t, u.Reset(t.Context(), sut.Launch{}, r.dir)) // takes the holder that Up began
	closed := u.holder

	newNetwork := func(internal bool) string {
		name := s.id + "-" + token()
		check(t, createNetwork(t.Context(), r.eng, name, network.CreateOptions{Internal: internal, Labels: s.labels(nil)}, nil))
		return name
	}
	moveTo := func(name string) { u.holder.Host.NetworkMode, u.holder.Networks = container.NetworkMode(name), nil }
	host := []string{"dns " + hostTarget, "tcp " + hostTarget, "udp " + hostTarget}
	outside := []string{"dns " + outsideTarget, "tcp " + outsideTarget, "udp " + outsideTarget}
	resolver := []string{"dns " + resolverTarget}

	for _, c := range []struct {
		name string
		open func()
		want []string
	}{
		{"the default stack", func() {}, nil},
		{"plain internal: true", func() { moveTo(newNetwork(true)) }, host},
		{"not internal", func() { moveTo(newNetwork(false)) }, host},
		{"a second network", func() {
			u.holder.Networks = map[string]*network.EndpointSettings{s.layout.Networks[compose.Network].Name: {}, newNetwork(false): {}}
		}, host},
		{"host networking", func() { moveTo("host") }, slices.Concat(host, outside, resolver)},
		{"the host's resolvers", func() { u.holder.Host.DNS = nil }, resolver},
	} {
		t.Run(c.name, func(t *testing.T) {
			u.holder = closed
			c.open()
			check(t, u.Reset(t.Context(), sut.Launch{}, r.dir))
			report := must(s.ProbeEgress(t.Context(), nil))(t)
			if got := leaks(report); !slices.Equal(got, slices.Sorted(slices.Values(c.want))) {
				t.Errorf("leaks are %q, want %q\n%+v", got, c.want, report.FromSUT)
			}
			members := must(r.eng.Network(t.Context(), s.layout.Networks[compose.Network].Name))(t).Containers
			for _, result := range report.FromSUT {
				for _, member := range members {
					if address, _, _ := strings.Cut(member.IPv4Address, "/"); strings.HasPrefix(result.Address, address+":") {
						t.Errorf("%s is called %s", member.Name, result.Target)
					}
				}
			}
			if len(report.Controls) != 7 || len(report.FromSUT) < 7 {
				t.Errorf("too little was tried: %+v", report)
			}
		})
	}

	t.Run("a target that nothing can reach proves nothing", func(t *testing.T) {
		_, err := s.ProbeEgress(t.Context(), []string{"127.0.0.1:9"})
		wantError(t, err, "proves nothing", "127.0.0.1:9")
	})
	wantText(t, r.run(s, script("cat /run/secrets/*")), "TEST ONLY") // the stack still has its files
	if left := docker(t, "ps", "-aq", "--filter=label="+labelStack+"="+s.id, "--filter=label="+labelProbe); left != "" {
		t.Errorf("the probe left %s", left)
	}

	t.Run("Down waits for a probe that is under way", func(t *testing.T) {
		check(t, u.Reset(t.Context(), sut.Launch{}, r.dir))
		ended := make(chan struct{})
		go func() { _, _ = s.ProbeEgress(t.Context(), nil); close(ended) }()
		until(func() bool { return len(must(list(t.Context(), r.eng, labelStack+"="+s.id, labelProbe))(t)) > 0 })
		check(t, s.Down(t.Context()))
		if left := r.leftovers(); left != "" {
			t.Errorf("left %s", left)
		}
		<-ended
	})
}
