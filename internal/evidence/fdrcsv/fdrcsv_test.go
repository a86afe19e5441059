package fdrcsv_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/fdrcsv"
	"tierloop/internal/test/testenv"
)

func TestPayloadsMayHaveAThousandFields(t *testing.T) {
	for count, want := range map[int]exit.Code{1000: exit.Verified, 1001: exit.Usage} {
		payload := map[int]int{}
		for i := range count {
			payload[i] = i
		}
		path := filepath.Join(t.TempDir(), "wide.jsonl")
		record := fmt.Appendf(nil, `{"ts":"2027-01-02T09:30:00Z","kind":"wide","payload":%s}`+"\n", testenv.Must(json.Marshal(payload)))
		testenv.Check(t, os.WriteFile(path, record, 0o644))
		err := fdrcsv.Convert(t.Context(), io.Discard, path, "wide", func(err error) { t.Error(err) })
		if exit.Of(err) != want {
			t.Errorf("%d fields: got exit code %d (%v), want %d", count, exit.Of(err), err, want)
		}
	}
}
