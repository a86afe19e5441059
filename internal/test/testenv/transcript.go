package testenv

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Exchange is one write to real iNav 9.0.0, or one whole frame from it.
type Exchange struct {
	At    time.Duration // since the start of the transcript
	Port  int           // 0 or 1
	Sent  bool          // to the firmware
	Bytes []byte
	Note  string
}

// Transcript reads testdata/inav/NAME.jsonl of this package, without its events.
func Transcript(t testing.TB, name string) []Exchange {
	t.Helper()
	file, err := os.Open(filepath.Join(Root(t), "internal/test/testenv/testdata/inav", name+".jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var exchanges []Exchange
	for in := json.NewDecoder(file); in.More(); {
		var line struct {
			Milliseconds   float64 `json:"t_ms"`
			Port           int
			Dir, Hex, Note string
		}
		if err := in.Decode(&line); err != nil {
			t.Fatal(err)
		}
		b, err := hex.DecodeString(line.Hex)
		if err != nil {
			t.Fatal(err)
		}
		if len(b) > 0 {
			exchanges = append(exchanges, Exchange{time.Duration(line.Milliseconds * 1e6), line.Port - 5760, line.Dir == "tx", b, line.Note})
		}
	}
	return exchanges
}
