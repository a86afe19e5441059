package worker

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"sync"

	"tierloop/internal/wire"
)

type hostEntry struct{ Name, Address string }

const callName wire.Call[hostEntry, wire.None] = "worker.name"

// Name makes name resolve to address for scenarios, in place of the name
// given before. The engine's DNS cannot move a name between live containers.
func (c *Client) Name(ctx context.Context, name, address string) error {
	_, err := callName.Do(ctx, c.Peer, hostEntry{name, address})
	return err
}

type hosts struct{ sync.Mutex }

var ourHostLine = regexp.MustCompile(`(?m)^.* # tierloop\n`)

func (h *hosts) name(_ context.Context, entry hostEntry) (wire.None, error) {
	h.Lock()
	defer h.Unlock()
	const path = "/etc/hosts" // a mount, so it cannot be replaced by rename
	content, err := os.ReadFile(path)
	if err != nil {
		return wire.None{}, err
	}
	content = fmt.Appendf(ourHostLine.ReplaceAll(content, nil), "%s %s # tierloop\n", entry.Address, entry.Name)
	return wire.None{}, os.WriteFile(path, content, 0o644)
}
