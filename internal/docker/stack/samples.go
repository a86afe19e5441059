package stack

import (
	"context"
	"slices"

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
	_ = eng.Stats(ctx, i.id, func(stats container.StatsResponse) {
		if stats.Read.IsZero() { // it has stopped
			return
		}
		i.mu.Lock()
		defer i.mu.Unlock()
		i.samples = append(i.samples, toSample(stats))
	})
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
