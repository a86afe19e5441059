package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"tierloop/e2e"
	"tierloop/e2e/sat"
	"tierloop/internal/api"
	"tierloop/internal/base/logfile"
	"tierloop/internal/config"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/stack"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan/command"
	"tierloop/internal/run/judge"
)

// commandRun is a scenario in any language, in a container of its own.
type commandRun struct {
	*attempt
	job       stack.Job
	container *stack.JobContainer
	err       error // why there is none
	result    judge.Left
}

func (a *attempt) newJob() stack.Job {
	manifest := a.item.Command
	return stack.Job{
		Image: cmp.Or(manifest.Image, a.images[compose.Runner]), Command: manifest.Command, Env: a.variables(), Dir: manifest.Dir,
		Omit: notForJobs(a.cfg),
	}
}

// notForJobs lists the large folders that may lie in a command's own.
func notForJobs(cfg *config.Config) []string {
	return []string{cfg.Run.ResultsDir, cfg.Run.CacheDir, cfg.Data.Dir, cfg.TileCache.Dir, cfg.World.Map}
}

func (c *commandRun) make(ctx context.Context) { c.container, c.err = c.stack.NewJob(ctx, c.job) }

func (c *commandRun) run(outer context.Context) {
	log, err := logfile.Create(c.file(results.ScenarioLog), int64(c.cfg.Stack.LogLimit))
	if err != nil {
		c.harnessFailed(err)
		return
	}
	ctx, cancel := context.WithTimeout(outer, c.item.Budget)
	defer cancel()
	if err = c.err; err == nil {
		c.result.ExitCode, err = c.container.Run(ctx, log)
	}
	switch {
	case outer.Err() != nil:
		c.outcome.Stopped()
	case errors.Is(err, context.DeadlineExceeded):
		c.outcome.Errorf("the command did not end within its budget of %v%s", c.item.Budget, log.LastLines())
	case err != nil:
		c.outcome.Errorf("%v", err)
	}
	c.result.Output = log.LastLines()
	c.harnessFailed(log.Close())
}

// variables is a command's whole view of the run. It is known before the attempt is set up.
func (a *attempt) variables() map[string]string {
	env := a.env()
	peers := a.cfg.Addresses(e2e.Adapter(env.Adapter), a.item.Scenario.Needs)
	variables := map[string]string{
		"RUN_ID": env.RunID, "FC_ADAPTER": env.Adapter, "VIO_STRATEGY": env.Strategy, "BUILD_KIND": env.BuildKind,
		"TIER": string(env.Tier), "SEED": strconv.FormatUint(env.Seed, 10),
		"LENGTH_S":    strconv.FormatFloat(a.item.Length.Seconds(), 'f', -1, 64),
		"GCS_ADDRESS": peers.GCS, sat.EnvURL: env.SatelliteURL,
		api.URLVariable: fmt.Sprintf("http://%s:%d", compose.Runner, api.Port), api.TokenVariable: a.token,
		"MAVLINK_SIGNING_PASSKEY_FILE": "/run/secrets/" + compose.PasskeySecret,
	}
	if a.needs(e2e.FlightController) {
		variables["FC_OBSERVER_ADDRESS"] = "tcp://" + env.Observer
	}
	if a.needs(e2e.SUT) && env.Tier == results.Tier1 {
		variables["SUT_HOST"], variables["FDR_DIR"] = compose.SUT, "/site/fdr"
	}
	if peers.Satellite != "" {
		maps.Copy(variables, env.SatelliteAuth.Env())
	}
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
	maps.Copy(variables, a.item.Command.Env)
	if !a.item.Command.Pytest {
		maps.Copy(variables, command.Env(stack.JobOut))
	}
	return variables
}

func (c *commandRun) close() {
	if c.container == nil {
		return
	}
	if err := c.container.Finish(context.WithoutCancel(c.stack.ctx), c.dir); err != nil {
		c.outcome.Errorf("cannot collect the command's files: %v", err)
	}
	if err := moveInto(c.file(results.AttachmentsDir), filepath.Join(c.dir, path.Base(stack.JobOut))); err != nil {
		c.outcome.Errorf("cannot keep the command's files: %v", err)
	}
}

// moveInto empties a folder, if there is one, into another, which may hold what the command attached through the server.
func moveInto(to, from string) error {
	entries, err := os.ReadDir(from)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	err = errors.Join(err, os.MkdirAll(to, 0o755))
	for _, entry := range entries {
		name := entry.Name()
		if _, absent := os.Lstat(filepath.Join(to, name)); absent == nil {
			return fmt.Errorf("%s has been attached before: give each attachment its own name", name)
		}
		err = errors.Join(err, os.Rename(filepath.Join(from, name), filepath.Join(to, name)))
	}
	return errors.Join(err, os.Remove(from))
}

func (c *commandRun) rows(base results.Row, rules judge.Rules) []results.Row {
	c.result.Files = os.DirFS(c.file(results.AttachmentsDir))
	return c.outcome.Command(base, c.item.Command, c.result, rules)
}
