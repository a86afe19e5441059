package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/results"
)

// MergeOptions adjust a merge's verdict.
type MergeOptions struct {
	RequireVerified bool
	// OtherTier is the folder of a run whose rows count for the lines that the merged tier skips.
	OtherTier string
}

// Merge joins the shards of a run, or runs of different cells of the matrix,
// into the new run folder out. It refuses parts that are missing, duplicated or
// not as their manifests say, and leaves nothing behind when it fails.
func Merge(ctx context.Context, dirs []string, out string, o MergeOptions) (*results.Record, error) {
	if entries, err := os.ReadDir(out); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, exit.Errorf(exit.Usage, "%s already exists, and a run's folder is never overwritten\n  give --out a new folder", out)
	}
	out, err := filepath.Abs(out)
	if err != nil {
		return nil, err
	}
	if err := results.CheckOutside(out, dirs); err != nil {
		return nil, err
	}
	parts, err := verifyAll(ctx, dirs)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	record, parts, err := join(parts)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	record.Run.ID = strings.TrimPrefix(filepath.Base(out), "run-")
	record.Run.RequireVerified = record.Run.RequireVerified || o.RequireVerified
	if o.OtherTier != "" {
		other, err := Verify(ctx, o.OtherTier)
		if err != nil {
			return nil, exit.With(exit.Usage, err)
		}
		if run := other.Record.Run; run.Tier == record.Run.Tier || run.BuildKind != record.Run.BuildKind {
			return nil, exit.Errorf(exit.Usage, "--other-tier: %s is a %s %s run, want a %s run of the other tier", o.OtherTier, run.Tier, run.BuildKind, record.Run.BuildKind)
		}
		record.Borrow(other.Record)
	}

	if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
		return nil, err
	}
	building, err := os.MkdirTemp(filepath.Dir(out), "."+filepath.Base(out)+"-")
	if err != nil {
		return nil, err
	}
	w := newWriter(building, record)
	if err := w.assemble(ctx, parts); err != nil {
		return nil, errors.Join(err, os.RemoveAll(building))
	}
	// Unlike os.Rename, the system call replaces an empty folder, and only that.
	if err := errors.Join(os.Chmod(building, 0o755), syscall.Rename(building, out)); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", out, err), os.RemoveAll(building))
	}
	return &w.record, nil
}

// verifyAll reports every part that is not intact.
func verifyAll(ctx context.Context, dirs []string) ([]*Bundle, error) {
	parts, errs := make([]*Bundle, len(dirs)), make([]error, len(dirs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, dir := range dirs {
		group.Go(func() error {
			parts[i], errs[i] = Verify(ctx, dir)
			return nil
		})
	}
	_ = group.Wait()
	return parts, errors.Join(errs...)
}

func (w *Writer) assemble(ctx context.Context, parts []*Bundle) error {
	if err := os.Mkdir(w.path(results.EvidenceDir), 0o755); err != nil {
		return err
	}
	for i, part := range parts {
		for _, f := range part.files {
			if !strings.HasPrefix(f.Path, results.EvidenceDir+"/") {
				continue
			}
			target := w.path(mergedPath(f.Path, i))
			if err := cmp.Or(ctx.Err(), copyFile(filepath.Join(part.Dir, f.Path), target)); err != nil {
				return err
			}
			w.Hashed(target, f.SHA256)
		}
	}
	// A manifest has no folders, but a row may name an empty one: an FDR that stayed empty.
	for i := range w.record.Rows {
		for _, name := range w.record.Rows[i].Evidence {
			if _, err := os.Lstat(w.path(name)); err != nil && path.Base(name) == results.FDRDir && filepath.IsLocal(name) {
				if err := os.MkdirAll(w.path(name), 0o755); err != nil {
					return err
				}
			}
		}
	}
	if err := errors.Join(disk.Replace(w.path(results.StreamFile), 0o666, w.view(writeStream)), w.writeViews(viewNames...)); err != nil {
		return err
	}
	return w.writeManifest()
}

// mergedPath gives each part's stack its own folder. Rows' folders cannot clash.
func mergedPath(name string, part int) string {
	stack := results.StackDir(1)
	if rest, ok := strings.CutPrefix(name+"/", stack+"/"); ok {
		return path.Join(stack, fmt.Sprintf("shard-%d", part+1), rest)
	}
	return name
}

// copyFile copies rather than links, so that neither folder can change the other.
func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	const create = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	out, err := os.OpenFile(to, create, 0o644)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(to), 0o755) == nil {
		out, err = os.OpenFile(to, create, 0o644)
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
