package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/docker/go-units"

	"tierloop/internal/bench/agent"
	"tierloop/internal/config"
)

// Finding is one line of "tierloop doctor".
type Finding struct {
	Name    string
	Detail  string
	Err     error
	Warning bool // a run works in spite of Err
}

// Check looks at every configured bench, without borrowing it.
func Check(ctx context.Context, c *config.Config) []Finding {
	return check(ctx, c, nil)
}

func check(ctx context.Context, c *config.Config, find Finder) (findings []Finding) {
	names := []string{c.SUT.Unit}
	for _, cell := range c.SUT.Cells {
		names = append(names, cmp.Or(cell.Unit, c.SUT.Unit))
	}
	names, err := unitNames(names)
	if err == nil && len(c.Bench.Host) == 0 {
		err = errors.New("none is configured\n  set bench.host or TIER2_HOST")
	}
	if err != nil {
		return []Finding{{Name: "bench", Err: err}}
	}
	connector := newConnector(find)
	for _, host := range c.Bench.Host {
		hello := agent.Hello{Purpose: agent.Inspect, Units: names, Python: c.Bench.Python}
		s, welcome, err := connector.connect(ctx, route{host: host, sshConfig: c.Bench.SSHConfig}, hello)
		add := func(name, detail string, err error, warning bool) {
			findings = append(findings, Finding{strings.TrimSpace("bench " + host + " " + name), detail, err, warning && err != nil})
		}
		if add("", "reachable, enrolled, and gives root", err, false); err != nil {
			continue
		}
		s.close()
		facts, survey := welcome.Facts, welcome.Survey
		board := fmt.Sprintf("%s, L4T %s, power mode %s", facts.Model, cmp.Or(facts.L4T, "unknown"), cmp.Or(facts.PowerMode, "unknown"))
		if !facts.Jetson {
			board = "a stand-in, not a Jetson"
		}
		add("board", board, facts.Accept(c.Bench.StandIn), false)
		add("lease", "free", problem("held by ", welcome.HeldBy, ""), true)
		for _, name := range names {
			add("unit", name, problem("", survey.Units[name], ""), len(c.Bench.Deploy) > 0)
		}
		add("disk", units.BytesSize(float64(survey.FreeBytes))+" free", agent.CheckDisk(survey.FreeBytes, int64(c.Bench.MinFree)), false)
		add("tegrastats", "gives samples", problem("", survey.Tegrastats, "\n  memory and thermal scenarios need it"), false)
		add("jtop", "gives samples", problem("", survey.Jtop, "\n  install jetson-stats and start its service, or name its interpreter in bench.python"), true)
	}
	return findings
}

func problem(before, text, advice string) error {
	if text == "" {
		return nil
	}
	return errors.New(before + text + advice)
}
