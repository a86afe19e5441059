package benchtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/base/poll"
)

// State describes all that a run must leave as it found it: the unit, its
// files, the mount points, and the processes that could be ours.
func (b *Board) State(ctx context.Context) (string, error) {
	return b.Shell(ctx, `
		systemctl show --property=Id,ActiveState,DropInPaths,Restart,Job 'gps-denied*' 'tierloop-*' --all | grep -v '^Job=$'
		find /var/azaion /run/secrets /run/tierloop* /run/systemd/system /var/lib/tierloop/fdr /var/lib/tierloop/frames /var/lib/tierloop/scratch -printf '%p %y %u %m\n' 2>/dev/null | sort
		find /var/azaion -type f -printf '%p %i %T@ ' -exec sha256sum {} \; | sort
		ps -e -o args= | grep -E '[t]egrastats|[j]top|[i]nternal agent|^cat$|[j]ournalctl|[s]ut\.sh|[s]erve placeholder|[s]leep infinity' | sort`)
}

// Everything is State, and every file, device, mount, IPC object and running or
// failed unit. No write can leave a file's change time as it was. What systemd
// and sshd keep for themselves is left out, with the folders' times, and so is our
// own program, a read-only mount that other tests touch when they build it.
func (b *Board) Everything(ctx context.Context) (string, error) {
	state, stateErr := b.State(ctx)
	rest, err := b.Shell(ctx, `
		find / \( -path /proc -o -path /sys -o -path /var/lib/tierloop -o -path /opt/tierloop -o -path /run/systemd -o -path /run/user -o -path /run/credentials \
			-o -path '/*/log/journal' -o -name 'systemd-private-*' -o -name motd.dynamic \) -prune -o -type d -printf '%p %u %m\n' -o -printf '%p %y %u %m %s %C@\n' | sort
		cut -d' ' -f5 /proc/1/mountinfo | grep -v ^/run/user | sort
		cat /proc/sysvipc/*
		systemctl list-units --plain --no-legend --state=active,failed --type=service,socket,timer,path,target,slice | cut -d' ' -f1 | grep -v '^user\|logind\|dbus' | sort`)
	return state + "\n" + rest, errors.Join(stateErr, err)
}

// AwaitState waits until State is as given.
func (b *Board) AwaitState(ctx context.Context, want string) error { return await(ctx, b.State, want) }

// AwaitEverything waits until Everything is as given.
func (b *Board) AwaitEverything(ctx context.Context, want string) error {
	return await(ctx, b.Everything, want)
}

func await(ctx context.Context, describe func(context.Context) (string, error), want string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return poll.Until(ctx, func(ctx context.Context) error {
		got, err := describe(ctx)
		if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")); err == nil && diff != "" {
			return fmt.Errorf("the board is not as it was found (-found +now):\n%s", diff)
		}
		return err
	})
}
