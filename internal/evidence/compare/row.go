package compare

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
)

// compareRow adds the differences in one row's evidence to result. Only keys
// and hashes are sorted; the few changed records that are listed are read again.
func compareRow(ctx context.Context, a, b *side, row string, result *ScopeResult, limit int) error {
	sorted := map[*side]*sorter{a: {}, b: {}}
	defer sorted[a].Close()
	defer sorted[b].Close()
	err := both(a, b, func(s *side) error {
		return s.each(ctx, row, func(key string, canonical []byte) error {
			return sorted[s].add(entry{key, sha256.Sum256(canonical)})
		})
	})
	if err != nil {
		return err
	}

	listed := len(result.Changed.First)
	var merging sync.WaitGroup
	nextA, nextB := ahead(ctx, &merging, a.inOrder(row, sorted[a])), ahead(ctx, &merging, b.inOrder(row, sorted[b]))
	x, moreA := nextA()
	y, moreB := nextB()
	for (moreA || moreB) && ctx.Err() == nil {
		switch order := compareKeys(x.key, y.key); {
		case !moreB || moreA && order < 0:
			result.OnlyInA.add(row, x.key, limit)
			x, moreA = nextA()
		case !moreA || order > 0:
			result.OnlyInB.add(row, y.key, limit)
			y, moreB = nextB()
		default:
			if x.sum != y.sum {
				result.Changed.add(row, x.key, limit)
			}
			x, moreA = nextA()
			y, moreB = nextB()
		}
	}
	merging.Wait()
	if err := errors.Join(sorted[a].err, sorted[b].err); err != nil {
		return err
	}
	return nameFields(ctx, a, b, row, result.Changed.First[listed:])
}

// inOrder gives the first record of each key, and adds it to the side's digest.
func (s *side) inOrder(row string, sorted *sorter) stream {
	next := sorted.merged()
	var last entry
	var line []byte
	return func() (entry, bool) {
		e, ok := next()
		for ok && e.key == last.key {
			s.counts.PassedOver++
			e, ok = next()
		}
		if last = e; ok {
			s.counts.Records++
			line = append(append(append(append(append(line[:0], row...), 0), e.key...), 0), e.sum[:]...)
			s.digest.Write(line)
		}
		return e, ok
	}
}

// each visits a row's records in canonical form, which is valid during the call.
func (s *side) each(ctx context.Context, row string, visit func(key string, canonical []byte) error) error {
	if !s.rows[row] {
		return nil
	}
	form := canonicaliser{volatile: s.scope.volatile}
	keys := numberer{s.scope.numbering, map[string]series{}}
	for _, name := range s.scope.files {
		file := filepath.Join(s.dir, row, name)
		if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
			continue // nor is it in the manifest: the scenario did not use this part
		}
		var stop error
		err := s.scope.read(file, s, func(r record) error {
			if r.key == "" {
				s.counts.PassedOver++
				return ctx.Err()
			}
			canonical := r.json
			if !s.scope.canonical {
				var err error
				if canonical, err = form.of(r.json); err != nil {
					return fmt.Errorf("%s: %w", r.key, err)
				}
			}
			key, counts := keys.next(r.key, canonical)
			if !counts {
				s.counts.PassedOver++
				return ctx.Err()
			}
			stop = visit(key, canonical)
			return errors.Join(stop, ctx.Err())
		})
		if stop != nil {
			return stop
		} else if err != nil {
			return s.unusablef("%s: %w", path.Join(row, name), err)
		}
	}
	return nil
}

func nameFields(ctx context.Context, a, b *side, row string, changed []Difference) error {
	if len(changed) == 0 {
		return nil
	}
	wanted := map[string]bool{}
	for _, d := range changed {
		wanted[d.Key] = true
	}
	found := map[*side]map[string]string{a: {}, b: {}}
	err := both(a, b, func(s *side) error {
		again := *s // so that nothing is counted twice
		err := again.each(ctx, row, func(key string, canonical []byte) error {
			if wanted[key] && found[s][key] == "" {
				found[s][key] = string(canonical)
			}
			if len(found[s]) == len(wanted) {
				return io.EOF
			}
			return nil
		})
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	for i, d := range changed {
		changed[i].Fields = differingFields("", []byte(found[a][d.Key]), []byte(found[b][d.Key]))
	}
	return err
}
