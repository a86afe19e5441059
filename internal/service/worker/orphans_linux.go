package worker

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes whatever a scenario leaves running our child.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// killOrphans ends all our children, and then theirs as we inherit them.
func killOrphans() error {
	ours := regexp.MustCompile(fmt.Sprintf(`(?m)^PPid:\s+%d$`, os.Getpid()))
	for found := true; found; {
		found = false
		processes, err := filepath.Glob("/proc/[0-9]*")
		if err != nil {
			return err
		}
		for _, dir := range processes {
			status, _ := os.ReadFile(dir + "/status") // it may have just ended
			if pid, err := strconv.Atoi(filepath.Base(dir)); err == nil && ours.Match(status) {
				found = true
				if err := unix.Kill(pid, unix.SIGKILL); err != nil {
					return err
				}
				_, _ = unix.Wait4(pid, nil, 0, nil)
			}
		}
	}
	return nil
}
