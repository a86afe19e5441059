package stack

import (
	"testing"

	"github.com/docker/docker/api/types/container"
)

func TestSamplesUnderCgroupV2(t *testing.T) {
	sample := toSample(container.StatsResponse{MemoryStats: container.MemoryStats{Usage: 900, Stats: map[string]uint64{"inactive_file": 200}}})
	if *sample.MemoryBytes != 700 || sample.SwapBytes != nil {
		t.Errorf("got %+v", sample)
	}
	r := &rig{T: t, dir: t.TempDir()}
	r.write("proc/7/cgroup", "0::/system.slice/docker-abc123.scope/init.scope\n")
	r.write("sys/fs/cgroup/system.slice/docker-abc123.scope/memory.swap.current", "4096\n")
	if swap := readNumber(swapFile(r.dir, 7, "abc123")); swap == nil || *swap != 4096 {
		t.Errorf("swap is %v, want 4096", swap)
	}
	if swap := readNumber(swapFile(r.dir, 7, "def456")); swap != nil {
		t.Errorf("another process's swap was read: %v", *swap)
	}
}
