package coordinator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"tierloop/e2e"
	"tierloop/e2e/sat"
	"tierloop/internal/command"
	"tierloop/internal/compose"
	"tierloop/internal/logfile"
	"tierloop/internal/results"
	"tierloop/internal/stack"
)

// commandRun is a scenario in any language, in a container of its own.
type commandRun struct {
	*attempt
	result command.Outcome
}

func (c *commandRun) run(outer context.Context) {
	log, err := logfile.Create(c.file(results.ScenarioLog), int64(c.cfg.Stack.LogLimit))
	if err != nil {
		c.harnessFailed(err)
		return
	}
	ctx, cancel := context.WithTimeout(outer, c.item.Budget)
	defer cancel()
	manifest := c.item.Command
	c.result.ExitCode, err = c.stack.RunOnce(ctx, stack.Job{
		Image: cmp.Or(manifest.Image, c.images[compose.Runner]), Command: manifest.Command,
		Env: c.variables(), Dir: manifest.Dir, Results: c.dir, Output: log,
		Omit: []string{c.cfg.Run.ResultsDir, c.cfg.Run.CacheDir, c.cfg.Data.Dir, c.cfg.TileCache.Dir},
	})
	switch {
	case outer.Err() != nil:
		c.outcome.mute()
	case errors.Is(err, context.DeadlineExceeded):
		c.outcome.errorf("the command did not end within its budget of %v%s", c.item.Budget, log.LastLines())
	case err != nil:
		c.outcome.errorf("%v", err)
	}
	c.result.Output = log.LastLines()
	if err := os.Rename(filepath.Join(c.dir, path.Base(stack.JobOut)), c.file(results.AttachmentsDir)); !errors.Is(err, os.ErrNotExist) {
		c.harnessFailed(err)
	}
	c.harnessFailed(log.Close())
}

// variables is a command's whole view of the run.
func (c *commandRun) variables() map[string]string {
	env := c.env
	peers := c.cfg.Addresses(e2e.Adapter(env.Adapter), c.item.Scenario.Needs)
	variables := map[string]string{
		"RUN_ID": env.RunID, "FC_ADAPTER": env.Adapter, "VIO_STRATEGY": env.Strategy, "BUILD_KIND": env.BuildKind,
		"TIER": string(env.Tier), "SEED": strconv.FormatUint(env.Seed, 10),
		"LENGTH_S":    strconv.FormatFloat(c.item.Length.Seconds(), 'f', -1, 64),
		"GCS_ADDRESS": peers.GCS, sat.EnvURL: peers.Satellite,
		"MAVLINK_SIGNING_PASSKEY_FILE": "/run/secrets/" + compose.PasskeySecret,
	}
	if env.Observer != "" {
		variables["FC_OBSERVER_ADDRESS"] = "tcp://" + env.Observer
	}
	if c.sut != nil && env.Tier == results.Tier1 {
		variables["SUT_HOST"], variables["FDR_DIR"] = compose.SUT, "/site/fdr"
	}
	if peers.Satellite != "" {
		maps.Copy(variables, env.SatelliteAuth.Env())
	}
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
	maps.Copy(variables, c.item.Command.Env)
	maps.Copy(variables, command.Env(stack.JobOut))
	return variables
}

func (c *commandRun) close() {}

func (c *commandRun) rows(row results.Row) []results.Row {
	c.result.Files, c.result.Limits = os.DirFS(c.file(results.AttachmentsDir)), c.limits()
	return c.item.Command.Rows(row, c.result)
}
