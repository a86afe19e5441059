package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tierloop/internal/evidence/results"
)

// join makes one record of the parts, and returns them in the order that it used,
// which does not depend on the order that they came in.
func join(parts []*Bundle) (results.Record, []*Bundle, error) {
	plans, err := groupByPlan(parts)
	if err != nil {
		return results.Record{}, nil, err
	}
	parts = slices.Concat(plans...)
	joined := results.Record{Run: joinRuns(parts)}
	joined.Plan = results.Plan{
		Tier: joined.Run.Tier, BuildKind: joined.Run.BuildKind,
		Requirements: parts[0].Record.Plan.Requirements, Traced: map[string]int{},
	}

	// Lines go scenario by scenario, as in one run of all the cells.
	type origin struct{ plan, index int }
	type line struct {
		origin
		results.Planned
	}
	var lines []line
	var digests []string
	for p, shards := range plans {
		first := len(lines)
		for _, shard := range shards {
			for _, planned := range shard.Record.Plan.Lines {
				lines = append(lines, line{origin{p, planned.Index}, planned})
			}
		}
		slices.SortFunc(lines[first:], func(a, b line) int { return a.index - b.index })
		digests = append(digests, shards[0].Record.Plan.Digest)
		for id, count := range shards[0].Record.Plan.Traced {
			joined.Plan.Traced[id] += count
		}
	}
	rank := map[string]int{}
	for i, l := range slices.Backward(lines) {
		rank[l.TestID] = i
	}
	if len(plans) > 1 {
		slices.SortStableFunc(lines, func(a, b line) int { return rank[a.TestID] - rank[b.TestID] })
	}
	index := make(map[origin]int, len(lines))
	joined.Plan.Lines = make([]results.Planned, len(lines))
	for i, l := range lines {
		index[l.origin], l.Index = i, i
		joined.Plan.Lines[i] = l.Planned
	}
	joined.Plan.Total, joined.Plan.Digest = len(lines), strings.Join(digests, "+")

	joined.Rows = make([]results.Row, 0, len(lines))
	for n, part := range parts {
		p := slices.Index(digests, part.Record.Plan.Digest)
		for _, row := range part.Record.Rows {
			row.Index = index[origin{p, row.Index}]
			for i, name := range row.Evidence {
				row.Evidence[i] = mergedPath(name, n)
			}
			joined.Rows = append(joined.Rows, row)
		}
	}
	joined.Sort()
	return joined, parts, nil
}

// groupByPlan returns the shards of each plan, in order, once they prove whole.
func groupByPlan(parts []*Bundle) ([][]*Bundle, error) {
	byDigest := map[string][]*Bundle{}
	owner := map[results.Cell]*Bundle{}
	for _, part := range parts {
		run, first, digest := part.Record.Run, parts[0].Record.Run, part.Record.Plan.Digest
		if kind, firstKind := string(run.Tier)+" "+run.BuildKind, string(first.Tier)+" "+first.BuildKind; kind != firstKind {
			return nil, fmt.Errorf("%s is a %s run and %s a %s run: merge each tier and build kind by itself", parts[0].Dir, firstKind, part.Dir, kind)
		}
		for _, line := range part.Record.Plan.Lines {
			if other := owner[line.Cell]; other != nil && other.Record.Plan.Digest != digest {
				return nil, fmt.Errorf("%s and %s both have rows for %s, from different plans\n  run every shard with the same scenarios and flags, apart from --shard", other.Dir, part.Dir, line.Cell)
			}
			owner[line.Cell] = part
		}
		byDigest[digest] = append(byDigest[digest], part)
	}
	plans := slices.Collect(maps.Values(byDigest))
	for _, shards := range plans {
		slices.SortStableFunc(shards, func(a, b *Bundle) int { return a.shard().Index - b.shard().Index })
	}
	slices.SortFunc(plans, func(a, b []*Bundle) int {
		return cmp.Or(strings.Compare(firstCell(a[0]), firstCell(b[0])), strings.Compare(a[0].Dir, b[0].Dir))
	})
	for _, shards := range plans {
		if err := checkWhole(shards); err != nil {
			return nil, err
		}
	}
	return plans, nil
}

func (b *Bundle) shard() results.Shard {
	return cmp.Or(b.Record.Run.Shard, results.Shard{Index: 1, Count: 1})
}

func firstCell(b *Bundle) string {
	var cell results.Cell
	if lines := b.Record.Plan.Lines; len(lines) > 0 {
		cell = lines[0].Cell
	}
	return cell.String()
}

func checkWhole(shards []*Bundle) error {
	count, lines := shards[0].shard().Count, map[int]bool{}
	for i, b := range shards {
		switch shard := b.shard(); {
		case shard.Count != count:
			return fmt.Errorf("%s is shard %s and %s is shard %s: they split the plan differently", shards[0].Dir, shards[0].shard(), b.Dir, shard)
		case i > 0 && shard == shards[i-1].shard():
			return fmt.Errorf("shard %s is duplicated: it is both %s and %s", shard, shards[i-1].Dir, b.Dir)
		}
		for _, line := range b.Record.Plan.Lines {
			lines[line.Index] = true
		}
	}
	var missing []string
	for index := 1; index <= count && len(missing) < 20; index++ {
		if !slices.ContainsFunc(shards, func(b *Bundle) bool { return b.shard().Index == index }) {
			missing = append(missing, strconv.Itoa(index)+"/"+strconv.Itoa(count))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("missing shard %s of the plan that %s ran\n  name the folder of every shard; run a lost one again with the same flags", strings.Join(missing, ", "), shards[0].Dir)
	}
	if total := shards[0].Record.Plan.Total; len(lines) != total {
		return fmt.Errorf("the shards of %s hold %d of their plan's %d lines\n  run every shard with the same tierloop and scenarios", shards[0].Dir, len(lines), total)
	}
	return nil
}

// joinRuns keeps each part's facts under Shards, and sums them up at their worst.
func joinRuns(parts []*Bundle) results.Run {
	first := parts[0].Record.Run
	run := results.Run{
		FormatVersion: results.FormatVersion, State: results.Complete, Tier: first.Tier, BuildKind: first.BuildKind,
		StartedAt: first.StartedAt, Scan: &results.Scan{Outcome: results.ScanClean},
		Versions: map[string]string{}, Images: map[string]string{}, Real: map[string]bool{}, CellsConfirmed: map[string]bool{},
	}
	unscanned := false
	for _, part := range parts {
		r := part.Record.Run
		run.Unquoted = slices.Compact(slices.Sorted(slices.Values(append(run.Unquoted, r.Unquoted...))))
		run.Shards, run.RequireVerified = append(run.Shards, r), run.RequireVerified || r.RequireVerified
		run.OtherTier = append(run.OtherTier, r.OtherTier...)
		if r.StartedAt.Before(run.StartedAt) {
			run.StartedAt = r.StartedAt
		}
		if r.EndedAt.After(run.EndedAt) {
			run.EndedAt = r.EndedAt
		}
		name := fmt.Sprintf("run %s (shard %s)", r.ID, part.shard())
		if r.State != results.Complete {
			run.State, run.Problems = results.Aborted, append(run.Problems, name+" was "+string(r.State))
		}
		for _, problem := range r.Problems {
			run.Problems = append(run.Problems, name+": "+problem)
		}
		joinTexts(run.Versions, r.Versions)
		joinTexts(run.Images, r.Images)
		joinFlags(run.Real, r.Real)
		joinFlags(run.CellsConfirmed, r.CellsConfirmed)
		if r.Scan == nil {
			unscanned = true
		} else if r.Scan.Outcome != results.ScanClean {
			run.Scan.Findings = append(run.Scan.Findings, r.Scan.Findings...)
			if run.Scan.Outcome != results.ScanIncomplete {
				run.Scan.Outcome = r.Scan.Outcome
			}
		}
	}
	if unscanned && run.Scan.Outcome == results.ScanClean {
		run.Scan = nil
	} else if unscanned {
		run.Scan.Outcome = results.ScanIncomplete
	}
	return run
}

// joinTexts shows every value where the parts differ.
func joinTexts(all, part map[string]string) {
	const separator = " | "
	for key, value := range part {
		if known, ok := all[key]; !ok {
			all[key] = value
		} else if known != value && !slices.Contains(strings.Split(known, separator), value) {
			all[key] = known + separator + value
		}
	}
}

// joinFlags is true only where no part says false.
func joinFlags(all, part map[string]bool) {
	for key, value := range part {
		known, ok := all[key]
		all[key] = value && (known || !ok)
	}
}
