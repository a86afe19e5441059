package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"tierloop/internal/base/poll"
	"tierloop/internal/bench/agent"
)

// lease tries the benches in turn, until one is free or bench.wait is over.
func lease(ctx context.Context, o Options) (*link, agent.Facts, error) {
	settings := o.Config.Bench
	connector := newConnector(o.Find)
	giveUp, told := time.Now().Add(settings.Wait), ""
	for {
		hello := agent.Hello{
			Purpose: agent.Lease, Token: rand.Text(), Holder: describeRun(o.Config.Run.ID),
			Lease: settings.Lease, Units: o.Units, StandIn: settings.StandIn,
		}
		var held []string
		var failures []error
		for _, host := range settings.Host {
			r := route{host: host, sshConfig: settings.SSHConfig}
			s, welcome, err := connector.connect(ctx, r, hello)
			switch {
			case err != nil:
				failures = append(failures, withHost(host, err))
			case welcome.HeldBy != "":
				s.close()
				held = append(held, fmt.Sprintf("bench %s is held by %s", host, welcome.HeldBy))
			default:
				for _, err := range failures {
					o.Notice("passed over " + err.Error())
				}
				return newLink(s, connector, hello, o.Notice), welcome.Facts, nil
			}
		}
		status := strings.Join(held, "; ")
		switch {
		case len(held) == 0:
			return nil, agent.Facts{}, cmp.Or(errors.Join(failures...), errors.New("bench.host names no bench"))
		case time.Now().After(giveUp):
			return nil, agent.Facts{}, errors.Join(append(failures, fmt.Errorf("no bench came free in %v (bench.wait): %s", settings.Wait, status))...)
		case status != told:
			o.Notice("waiting: " + status)
			told = status
		}
		if !poll.Sleep(ctx, min(settings.Lease/4, 2*time.Second)) {
			return nil, agent.Facts{}, context.Cause(ctx)
		}
	}
}

// describeRun is what others who want the bench are told of this run.
func describeRun(runID string) string {
	name := strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	machine, _ := os.Hostname() // the rest still names the holder
	return fmt.Sprintf("%s@%s (run %s, pid %d, since %s)", name, machine, runID, os.Getpid(), time.Now().UTC().Format(time.RFC3339))
}
