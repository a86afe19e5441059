package benchtest

import (
	"context"
	"fmt"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/base/poll"
)

// State describes all that a run must leave as it found it: the unit, its
// files, the mount points, and the processes that could be ours.
func (b *Board) State(ctx context.Context) (string, error) {
	return b.Shell(ctx, `
		systemctl show --property=Id,ActiveState,DropInPaths,Restart,Job 'gps-denied*' tierloop-agent --all | grep -v '^Job=$'
		find /var/azaion /run/secrets /run/tierloop /run/systemd/system /var/lib/tierloop/fdr -printf '%p %y %u %m\n' 2>/dev/null | sort
		find /var/azaion -type f -printf '%p %i %T@ ' -exec sha256sum {} \; | sort
		ps -e -o args= | grep -E '[t]egrastats|[j]top|[i]nternal agent|^cat$|[j]ournalctl|[s]ut\.sh|[s]erve placeholder|[s]leep infinity' | sort`)
}

// AwaitState waits until State is as given.
func (b *Board) AwaitState(ctx context.Context, want string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return poll.Until(ctx, func(ctx context.Context) error {
		got, err := b.State(ctx)
		if diff := cmp.Diff(want, got); err == nil && diff != "" {
			return fmt.Errorf("the board is not as it was found (-found +now):\n%s", diff)
		}
		return err
	})
}
