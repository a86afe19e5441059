package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tierloop/e2e/fdr"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/site"
)

// collectSUT stores what a stopped SUT left, and empties its FDR.
func (a *attempt) collectSUT(ctx context.Context) error {
	samples := a.stack.host.Samples()
	// The file is there even without samples, so that a row's evidence does not depend on timing.
	finishErr := errors.Join(a.stack.host.Finish(ctx), a.writeFile(results.SUTSamples, func(w io.Writer) error { return writeSamples(w, samples) }))

	if left := a.stack.host.Uncollected(); len(left) > 0 {
		a.outcome.Notef("%d of sut.evidence_paths and their files were not collected: %s", len(left), strings.Join(left[:min(len(left), 3)], ", "))
	}

	dir := a.file(results.FDRDir)
	got, err := a.stack.host.Site().CollectFDR(ctx, dir, int64(a.cfg.Stack.FDRCap))
	for _, f := range got.Files {
		a.report.Hashed(filepath.Join(dir, f.Path), f.SHA256)
	}
	if n := len(got.Skipped); n > 0 {
		a.outcome.Notef("%d entries of the FDR are not regular files and were left out, such as %q", n, got.Skipped[0])
	}
	if errors.Is(err, site.ErrTooLarge) {
		a.overCap()
		a.outcome.Notef("the FDR was collected only up to its cap")
		err = nil
	}
	if err != nil {
		err = fmt.Errorf("cannot collect the FDR: %w", err)
	}
	a.confirmCell(dir)
	return errors.Join(finishErr, err, a.stack.host.Site().Reset(ctx))
}

// checkFDRSize stops a SUT that would fill the disk, where no quota does.
func (a *attempt) checkFDRSize(ctx context.Context) error {
	files, err := a.stack.host.Site().ListFDR(ctx)
	var size int64
	for _, f := range files {
		size += f.Size
	}
	if size > int64(a.cfg.Stack.FDRCap) {
		a.overCap()
		a.halt()
	}
	return err
}

func (a *attempt) overCap() { a.outcome.Crashf("the FDR grew past its cap of %v", a.cfg.Stack.FDRCap) }

// confirmCell checks that the SUT ran the strategy that the row will name.
func (a *attempt) confirmCell(dir string) {
	field, cell, confirmed := a.cfg.SUT.FDR.StrategyField, fmt.Sprint(a.item.Cell), false
	defer a.learn(func(facts *results.Run) { facts.CellsConfirmed[cell] = facts.CellsConfirmed[cell] || confirmed })
	if field == "" {
		return
	}
	for record, err := range fdr.Records(os.DirFS(dir)) {
		var payload map[string]json.RawMessage
		if err != nil || record.Decode(&payload) != nil || payload[field] == nil {
			continue
		}
		var strategy string
		if confirmed = json.Unmarshal(payload[field], &strategy) == nil && strategy == a.item.Strategy; !confirmed {
			a.outcome.Breakf("the SUT was asked to run %s, but %s in its FDR is %.80s (%s, line %d)", a.item.Strategy, field, payload[field], record.File, record.Line)
		}
		return
	}
}

// unconfirmedCells is an error when the user asked for a check that never came about.
func (r *run) unconfirmedCells() error {
	cells := maps.Clone(r.report.Record().Run.CellsConfirmed)
	maps.DeleteFunc(cells, func(_ string, confirmed bool) bool { return confirmed })
	if field := r.cfg.SUT.FDR.StrategyField; field != "" && len(cells) > 0 {
		return fmt.Errorf("sut.fdr.strategy_field is %s, but no FDR record showed the strategy in %s", field, strings.Join(slices.Sorted(maps.Keys(cells)), ", "))
	}
	return nil
}
