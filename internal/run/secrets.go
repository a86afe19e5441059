package run

import (
	"context"
	"errors"
	"time"

	"tierloop/internal/evidence/results"
)

// seal scans the evidence for secrets, writes the reports, and scans those too.
func (r *run) seal(ctx context.Context, state results.State, why string) error {
	r.update(func(run *results.Run) {
		began := time.Now()
		r.canaries.Inspect(ctx, r.report.Dir(), run)
		run.TimingsMS["secret_scan"] = time.Since(began).Milliseconds()
		run.TimingsMS["total"] = time.Since(r.began).Milliseconds()
	})
	return errors.Join(r.report.Finish(state, why), r.canaries.InspectReports(ctx, r.report.Dir()), r.report.Seal())
}
