package stack

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/docker/docker/api/types/container"

	"tierloop/internal/api/sut"
	"tierloop/internal/docker/engine"
)

// Samples returns the engine's readings since Reset, about one a second.
func (u *SUT) Samples() []sut.Sample {
	u.mu.Lock()
	i := u.last
	u.mu.Unlock()
	if i == nil {
		return nil
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.samples)
}

// sample records readings until p ends. If the stream fails there are simply
// no more, and p itself reports a lost engine.
func (i *instance) sample(ctx context.Context, eng *engine.Engine, p *process) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-p.done
		cancel()
	}()
	swap := sync.OnceValue(func() string {
		if !eng.SharesFiles() {
			return ""
		}
		found, err := eng.Inspect(ctx, i.id)
		if err != nil {
			return ""
		}
		return swapFile("/", found.State.Pid, i.id)
	})
	_ = eng.Stats(ctx, i.id, func(stats container.StatsResponse) {
		if stats.Read.IsZero() { // it has stopped
			return
		}
		sample := toSample(stats)
		if sample.SwapBytes == nil {
			sample.SwapBytes = readNumber(swap())
		}
		i.mu.Lock()
		defer i.mu.Unlock()
		i.samples = append(i.samples, sample)
	})
}

// swapFile names the file with a local container's use of swap under cgroup v2,
// where the engine's statistics lack it. It is empty if pid is not that container's here.
func swapFile(root string, pid int, id string) string {
	groups, _ := os.ReadFile(filepath.Join(root, "proc", strconv.Itoa(pid), "cgroup"))
	group, v2 := strings.CutPrefix(strings.TrimSpace(string(groups)), "0::")
	before, after, ours := strings.Cut(group, id)
	if !v2 || !ours {
		return ""
	}
	suffix, _, _ := strings.Cut(after, "/") // the process may have moved into a child group
	return filepath.Join(root, "sys/fs/cgroup", before+id+suffix, "memory.swap.current")
}

func readNumber(file string) *float64 {
	content, _ := os.ReadFile(file)
	if number, err := strconv.ParseFloat(strings.TrimSpace(string(content)), 64); err == nil {
		return &number
	}
	return nil
}

func toSample(stats container.StatsResponse) sut.Sample {
	sample := sut.Sample{At: stats.Read}
	if memory := stats.MemoryStats; memory.Usage > 0 {
		// As docker stats does, leave out the cache that the kernel can drop. The names are cgroup v1's and v2's.
		cache := max(memory.Stats["total_inactive_file"], memory.Stats["inactive_file"])
		sample.MemoryBytes = new(float64(memory.Usage - min(cache, memory.Usage)))
		if swap, ok := memory.Stats["total_swap"]; ok {
			sample.SwapBytes = new(float64(swap))
		}
	}
	now, before := stats.CPUStats.CPUUsage.TotalUsage, stats.PreCPUStats.CPUUsage.TotalUsage
	if elapsed := stats.Read.Sub(stats.PreRead); !stats.PreRead.IsZero() && elapsed > 0 && before > 0 && now >= before {
		sample.CPUPercent = new(100 * float64(now-before) / float64(elapsed))
	}
	return sample
}
