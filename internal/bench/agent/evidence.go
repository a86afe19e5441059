package agent

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"tierloop/internal/wire"
)

// journal sends what the scenario's starts logged, and what systemd logged about
// them. Cursors and invocation ids find it whatever the board's clock does.
func (s *service) journal(ctx context.Context, follow string, w io.ReadWriter) error {
	s.mu.Lock()
	starts, unit, cursor := s.starts, s.launch.Unit, s.cursor
	s.mu.Unlock()
	if len(starts) == 0 {
		return nil
	}
	args := []string{"--no-pager", "--quiet", "--all", "--output=cat", "--lines=all"}
	if cursor != "" {
		args = append(args, "--cursor="+cursor)
	}
	var matches []string
	if follow != "" {
		args, starts = append(args, "--follow"), []*start{{id: follow}}
	} else {
		if _, err := run(ctx, "journalctl", "--sync"); err != nil {
			return err
		}
		// The last words of a SUT that is gone before journald reads them have
		// the unit's name, but no invocation id.
		matches = []string{"+", "_SYSTEMD_UNIT=" + unit}
	}
	for _, start := range starts {
		matches = append(matches, "+", "_SYSTEMD_INVOCATION_ID="+start.id, "+", "INVOCATION_ID="+start.id)
	}
	cmd := exec.CommandContext(ctx, "journalctl", append(args, matches[1:]...)...)
	cmd.Stdout = w
	return cmd.Run()
}

// journalEnd returns the cursor of the latest entry, or "" when there is none.
func journalEnd(ctx context.Context) (string, error) {
	out, err := run(ctx, "journalctl", "--no-pager", "--quiet", "--lines=1", "--output=export", "--output-fields=PRIORITY")
	first, _, _ := strings.Cut(out, "\n")
	return strings.TrimPrefix(first, "__CURSOR="), err
}

// stamp tells whether a file has changed without trusting the clock.
type stamp struct {
	size     int64
	modified time.Time
}

func (s *service) evidenceFiles() map[string]stamp {
	files := map[string]stamp{}
	for _, root := range s.launch.EvidencePaths {
		_ = filepath.WalkDir(s.outside(root), func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil // a SUT need not write its evidence in every scenario
			}
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				files[root+strings.TrimPrefix(path, s.outside(root))] = stamp{info.Size(), info.ModTime()}
			}
			return nil
		})
	}
	return files
}

// outside is where we find a path of the SUT's.
func (s *service) outside(path string) string {
	if below, err := filepath.Rel(s.borrowing.FDR, path); err == nil && filepath.IsLocal(below) {
		return filepath.Join(fdrDir, below)
	}
	return filepath.Clean(path)
}

// evidence packs the files under sut.evidence_paths that the scenario wrote.
// Older ones are the board's own, and no evidence of this run.
func (s *service) evidence(_ context.Context, _ wire.None, w io.ReadWriter) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	archive := tar.NewWriter(w)
	for path, now := range s.evidenceFiles() {
		if before, ok := s.existing[path]; ok && before.size == now.size && before.modified.Equal(now.modified) {
			continue
		}
		file, err := os.OpenFile(s.outside(path), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		err = archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(filepath.Clean(path), "/"), Size: now.size, Mode: 0o644})
		if err == nil {
			_, err = io.CopyN(archive, file, now.size)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return archive.Close()
}
