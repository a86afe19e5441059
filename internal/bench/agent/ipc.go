//go:build linux

package agent

import (
	"context"
	"os"
	"slices"
	"strings"
)

// ipcObjects returns the user who made each System V object, by ipcrm's option for it.
func ipcObjects() map[string]string {
	makers := map[string]string{}
	for table, option := range map[string]string{"shm": "-m", "sem": "-s", "msg": "-q"} {
		text, _ := os.ReadFile("/proc/sysvipc/" + table) // a kernel need not have them
		head, rows, _ := strings.Cut(string(text), "\n")
		maker := slices.Index(strings.Fields(head), "cuid")
		for row := range strings.Lines(rows) {
			if cells := strings.Fields(row); 1 < maker && maker < len(cells) {
				makers[option+cells[1]] = cells[maker]
			}
		}
	}
	return makers
}

// removeIPC removes what the SUT has left where systemd cannot give it an IPC
// namespace. Root's objects stay: they cannot be told from other services'.
func (f *found) removeIPC(ctx context.Context) {
	for object, maker := range ipcObjects() {
		if _, before := f.IPC[object]; !before && maker != "0" && slices.Contains(f.SharesIPC, maker) {
			_, _ = run(ctx, "ipcrm", object) // it may have gone meanwhile
		}
	}
}
