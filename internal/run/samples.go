package run

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gocarina/gocsv"
	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/mem"

	"tierloop/internal/api/sut"
	"tierloop/internal/evidence/results"
)

func writeSamples(w io.Writer, samples []sut.Sample) error { return gocsv.Marshal(samples, w) }

// hostSample shows whether the machine was too busy for a row's timing to count.
type hostSample struct {
	At          time.Time `csv:"at"`
	CPUPercent  *float64  `csv:"cpu_pct"`
	MemoryBytes *uint64   `csv:"memory_bytes"`
}

func readHost() []hostSample {
	sample := hostSample{At: time.Now().UTC()}
	if busy, err := cpu.Percent(0, false); err == nil && len(busy) == 1 {
		sample.CPUPercent = &busy[0]
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		sample.MemoryBytes = &memory.Used
	}
	return []hostSample{sample}
}

// sampleHost records this machine once a second until stop is called.
func (r *run) sampleHost() (stop func()) {
	path := r.path(results.HostSamplesFile)
	_ = os.MkdirAll(filepath.Dir(path), 0o755) // Create reports it
	f, err := os.Create(path)
	if err != nil {
		r.problem(err)
		return func() {}
	}
	err = gocsv.Marshal(readHost(), f)
	stopTicking := every(context.Background(), time.Second, func(context.Context) {
		if err == nil {
			err = gocsv.MarshalWithoutHeaders(readHost(), f)
		}
	})
	return func() {
		stopTicking()
		r.problem(errors.Join(err, f.Close()))
	}
}
