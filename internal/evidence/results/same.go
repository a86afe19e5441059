package results

import "slices"

// SameRun reports whether two records hold the same run, in whole or in part: one is a copy
// of the other or a merge of it, or both are merges of one shard. It also goes by
// when rows ran, which neither a copy, a new id nor a merge changes.
func SameRun(a, b *Record) bool {
	type execution struct {
		label           string
		started, lasted int64
	}
	of := func(row Row) execution { return execution{row.Label(), row.StartedAt.UnixNano(), row.ExecutionMS} }
	ranInA := map[execution]bool{}
	for _, row := range a.Rows {
		ranInA[of(row)] = row.Judged()
	}
	return a.Run.contains(b.Run) || b.Run.contains(a.Run) || slices.ContainsFunc(b.Rows, func(row Row) bool { return ranInA[of(row)] })
}

// contains reports whether r is part, or was merged from it.
func (r Run) contains(part Run) bool {
	return r.ID == part.ID && r.StartedAt.Equal(part.StartedAt) ||
		slices.ContainsFunc(r.Shards, func(shard Run) bool { return shard.contains(part) })
}
