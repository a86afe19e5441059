// Command timed is tierloop with scenarios that do nothing but note the time,
// so that all the rest is the harness's cost.
package main

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/runner"
	"tierloop/internal/base/disk"
)

func main() {
	// The peers that are ready at once.
	const instant = e2e.SUT | e2e.GroundStation | e2e.Satellite
	sleep := func(t *e2e.T) { t.Sleep(t.Length()) }
	runner.Main(
		timed("INSTANT", instant, sleep),
		timed("FIRMWARE", e2e.FlightController, sleep),
		timed("EVERYTHING", instant|e2e.FlightController, sleep),
		timed("SUPPLIED", e2e.Flying|e2e.TileCache, func(t *e2e.T) { t.Sleep(4 * time.Second) }),
		timed("RECORDER", e2e.SUT, fillFDR(writeRecords)),
		timed("NOISE", e2e.SUT, fillFDR(writeNoise)),
		timed("SCRAPS", e2e.SUT, scatter),
	)
}

func timed(id string, needs e2e.Need, work func(*e2e.T)) e2e.Scenario {
	return e2e.Scenario{
		ID: id, Name: "notes the time", Needs: needs, Length: e2e.Length{Quick: time.Second, Full: time.Second}, Budget: 10 * time.Minute,
		Run: func(t *e2e.T) {
			began := time.Now()
			t.Logf("under way")
			work(t)
			ended := time.Now()
			t.Measure("began", float64(began.UnixMicro()), "µs", e2e.AtLeast(0))
			t.Measure("ended", float64(ended.UnixMicro()), "µs", e2e.AtLeast(0))
		},
	}
}

// The scenarios that follow write in the SUT's place. The run's seed says how much.

// fillFDR writes megabytes, in segments of 256.
func fillFDR(write func(t *e2e.T, w io.Writer) (int, error)) func(*e2e.T) {
	return func(t *e2e.T) {
		for left, segment := int(t.Env().Seed)<<20, 0; left > 0; segment++ {
			f, err := os.Create("/site/fdr/bulk-" + strconv.Itoa(segment) + ".jsonl")
			t.Must(err)
			w := bufio.NewWriterSize(f, 1<<20)
			for stop := max(left-256<<20, 0); left > stop; {
				n, err := write(t, w)
				t.Must(err)
				left -= n
			}
			t.Must(w.Flush())
			t.Must(f.Close())
		}
	}
}

func writeRecords(t *e2e.T, w io.Writer) (int, error) {
	return fmt.Fprintf(w, `{"schema_version":1,"ts":"2027-01-02T09:30:00Z","producer_id":"c5","kind":"outbound_estimate","payload":{"frame_id":%d,"lat":50.%d,"lon":36.%d}}`+"\n",
		t.Rand().Uint32(), t.Rand().Uint32(), t.Rand().Uint32())
}

// writeNoise writes what cannot be compressed.
func writeNoise(_ *e2e.T, w io.Writer) (int, error) {
	n, err := io.CopyN(w, rand.Reader, 1<<20)
	return int(n), err
}

// scatter writes files of one record each.
func scatter(t *e2e.T) {
	for i := range int(t.Env().Seed) {
		t.Must(disk.Create("/site/fdr/scrap-"+strconv.Itoa(i)+".jsonl", func(w io.Writer) error {
			_, err := writeRecords(t, w)
			return err
		}))
	}
}
