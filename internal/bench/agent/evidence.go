//go:build linux

package agent

import (
	"context"
	"io"
	"os/exec"
	"strings"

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

// evidence packs what the scenario wrote under sut.evidence_paths.
func (s *service) evidence(_ context.Context, _ wire.None, w io.ReadWriter) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.root.Do(func() error { return pack(w, s.written) })
}
