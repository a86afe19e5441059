package logfile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tierloop/internal/test/testenv"
)

func TestKeepsTheStartAndTheEndHoweverItIsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := filepath.Join(t.TempDir(), "log")
	for range 200 {
		all := make([]byte, random.IntN(5*tailSize))
		for i := range all {
			all[i] = byte('a' + random.IntN(26))
		}
		limit := []int{1 + random.IntN(2*tailSize), len(all), max(1, len(all)-1)}[random.IntN(3)]
		log, err := Create(path, int64(limit))
		if err != nil {
			t.Fatal(err)
		}
		for rest := all; len(rest) > 0; {
			n := min(len(rest), []int{random.IntN(2 * tailSize), limit}[random.IntN(2)])
			_, _ = log.Write(rest[:n])
			rest = rest[n:]
		}
		if err := log.Close(); err != nil {
			t.Fatal(err)
		}
		want := all
		if len(all) > limit {
			from := max(limit, len(all)-tailSize)
			want = fmt.Appendf(nil, "%s\n[tierloop: log cut at its limit of %d bytes (stack.log_limit)]\n[tierloop: %d bytes left out; the end of the log follows]\n%s",
				all[:limit], limit, from-limit, all[from:])
		}
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Fatalf("%d bytes with a limit of %d: kept %d, want %d", len(all), limit, len(got), len(want))
		}
	}
}

func TestAFullDiskIsReportedAtTheEnd(t *testing.T) {
	log, err := Create("/dev/full", 100)
	if err != nil {
		testenv.Missing(t, "%v", err)
	}
	if n, err := log.Write([]byte("one\ntwo\n")); n != 8 || err != nil {
		t.Errorf("the write gave %d, %v", n, err)
	}
	if last := log.LastLines(); !strings.HasSuffix(last, "\n    one\n    two") {
		t.Errorf("the last lines are %q", last)
	}
	if err := log.Close(); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("closing gave %v", err)
	}
}
