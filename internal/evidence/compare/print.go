package compare

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

// Print writes the result for people. Its last line is the verdict. Of the
// measurements, it lists the limit that moved most.
func (r *Result) Print(w io.Writer, limit int) {
	line := func(format string, args ...any) { fmt.Fprintln(w, text.Line(fmt.Sprintf(format, args...))) }
	line("A: %s", r.RunA)
	line("B: %s", r.RunB)
	if len(r.Volatile) > 0 {
		line("also ignoring: %s", strings.Join(r.Volatile, ", "))
	}
	line("")
	for _, s := range r.Scopes {
		switch s.Verdict {
		case Indeterminate:
			line("%-10s %s: %s", s.Scope, s.Verdict, s.Reason)
		case Identical:
			line("%-10s %s: %d records (%d and %d more passed over), sha256 %.16s", s.Scope, s.Verdict, s.A.Records, s.A.PassedOver, s.B.PassedOver, s.A.Digest)
		case Drift:
			line("%-10s %s: %d changed, %d only in A, %d only in B, of %d and %d records",
				s.Scope, s.Verdict, s.Changed.Count, s.OnlyInA.Count, s.OnlyInB.Count, s.A.Records, s.B.Records)
			if s.Reason != "" {
				line("  note: %s", s.Reason)
			}
			s.Changed.print("changed", line)
			s.OnlyInA.print("only in A", line)
			s.OnlyInB.print("only in B", line)
		}
	}
	if len(r.Moved) > 0 {
		line("")
		line("measurements that moved, most first (no part of the verdict):")
		most := slices.SortedStableFunc(slices.Values(r.Moved), func(a, b Moved) int { return cmp.Compare(b.share(), a.share()) })
		for _, m := range most[:min(limit, len(most))] {
			format := results.Number.String
			if shown(m.A, format) == shown(m.B, format) {
				format = results.Number.Exact
			}
			line("  %s", strings.TrimSpace(fmt.Sprintf("%s %s: %s -> %s %s", m.Row, m.Name, shown(m.A, format), shown(m.B, format), m.Unit)))
		}
		if more := len(most) - limit; more > 0 {
			line("  and %d more", more)
		}
	}
	line("")
	line("%s", r.Verdict)
}

func (d Differences) print(kind string, line func(string, ...any)) {
	for _, one := range d.First {
		line("  %s: %s", kind, strings.TrimSpace(strings.TrimPrefix(one.Row, results.EvidenceDir+"/")+" "+one.Key))
		for _, f := range one.Fields {
			line("    %s: %s -> %s", f.Name, cmp.Or(f.A, "absent"), cmp.Or(f.B, "absent"))
		}
	}
	if more := d.Count - len(d.First); more > 0 {
		line("  %s: %d more", kind, more)
	}
}

// share is the move against the larger value.
func (m Moved) share() float64 {
	if m.A == nil || m.B == nil || !m.A.Finite() || !m.B.Finite() {
		return math.Inf(1)
	}
	a, b := float64(*m.A), float64(*m.B)
	return math.Abs(a-b) / max(math.Abs(a), math.Abs(b))
}
