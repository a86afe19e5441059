package fdr_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/e2e/fdr"
)

func line(second int, kind string) string {
	return fmt.Sprintf(`{"schema_version":1,"ts":"2027-01-02T09:30:%02dZ","producer_id":"nav","kind":%q,"payload":{"n":1}}`+"\n", second, kind)
}

func folder(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return fsys
}

// read gives each record's kind, or its error.
func read(fsys fs.FS) (items []string) {
	for record, err := range fdr.Records(fsys) {
		if err != nil {
			record.Kind = err.Error()
		}
		items = append(items, record.Kind)
	}
	return items
}

func TestSegmentsComeOldestFirst(t *testing.T) {
	fsys := folder(map[string]string{
		"b-flight/segment-9.jsonl":  line(1, "first"),
		"b-flight/segment-10.jsonl": line(1, "second"),
		"b-flight/current.jsonl":    line(2, "third"),
		"a-flight/segment-0.jsonl":  line(3, "after the restart"),
		"a-flight/segment-1.jsonl":  "",
		"a-flight/tiles/1.jpg":      "\xff\xd8",
	})
	fsys["latest.jsonl"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("a-flight/segment-0.jsonl")}
	if diff := cmp.Diff([]string{"first", "second", "third", "after the restart"}, read(fsys)); diff != "" {
		t.Error(diff)
	}
}

func TestTheEnvelope(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	text := ` { "future" : [1], "ts": "2027-01-02 11:30:00.5+02:00", "k\u0069nd": "a\tb", "payload" : {"s": "` + long + `"}, "extra": null }`
	var records []fdr.Record
	for record, err := range fdr.Records(folder(map[string]string{"a.jsonl": "\ufeff\r\n" + text + "\r\n" + line(0, "next")})) {
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, record)
	}
	want := fdr.Record{
		Time: time.Date(2027, 1, 2, 9, 30, 0, 5e8, time.UTC), Kind: "a\tb", File: "a.jsonl", Line: 2,
		Payload: []byte(`{"s": "` + long + `"}`), Extra: []byte("null"), JSON: []byte(text[1:]),
	}
	if diff := cmp.Diff(want, records[0]); diff != "" {
		t.Error(diff)
	}
	var payload struct{ N string }
	if err := records[1].Decode(&payload); err == nil || !strings.HasPrefix(err.Error(), "a.jsonl:3: payload of next") {
		t.Errorf("decoding a number as a string: %v", err)
	}
}

func TestABadLineIsNamedAndReadingGoesOn(t *testing.T) {
	for bad, want := range map[string]string{
		`{"kind":"a","ts":`:                "not JSON",
		`{"kind":"a","payload":{"x":NaN}}`: "not JSON at column 28",
		`[1]`:                              "not a JSON object",
		`{"ts":"2027-01-02T09:30:00Z"}`:    `the record has no "kind"`,
		`{"kind":"a"}`:                     `the record has no "ts"`,
		`{"kind":"a","ts":1798882200}`:     `"ts" is 1798882200, want an ISO 8601 time`,
		strings.TrimSpace(line(0, "a")) + `{"kind":"b"}`: "more follows",
	} {
		got := read(folder(map[string]string{"f.jsonl": line(0, "before") + bad + "\n" + line(1, "after")}))
		if len(got) != 3 || !strings.HasPrefix(got[1], "f.jsonl:2: "+want) || got[2] != "after" {
			t.Errorf("%s: got %q, want %q", bad, got, want)
		}
	}
}

func TestEveryCutIsToldApart(t *testing.T) {
	last := `{"ts":"2027-01-02T09:30:00","kind":"é\u00e9\ud83d\ude00","payload":{"a":[-1.5e+3,true,null]}}`
	for _, tail := range []string{"", "\x00\x00"} {
		for length := 1; length < len(last); length++ {
			var errs []error
			for _, err := range fdr.Records(folder(map[string]string{"f.jsonl": line(0, "whole") + last[:length] + tail})) {
				errs = append(errs, err)
			}
			if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], fdr.ErrCut) {
				t.Errorf("%q: %v", last[:length]+tail, errs)
			}
		}
	}
	if got := read(folder(map[string]string{"f.jsonl": last})); len(got) != 1 || got[0] != "éé😀" {
		t.Errorf("a whole record without a line end: %q", got)
	}
	if got := read(folder(map[string]string{"f.jsonl": "garbage"})); len(got) != 1 || !strings.Contains(got[0], "not JSON") {
		t.Errorf("a last line that never was a record: %q", got)
	}
}

func TestRotationWhileReading(t *testing.T) {
	fsys := folder(map[string]string{"1.jsonl": line(1, "a"), "2.jsonl": line(2, "b"), "3.jsonl": line(3, "c")})
	got := ""
	for record, err := range fdr.Records(fsys) {
		delete(fsys, "2.jsonl")
		got += fmt.Sprint(record.Kind, err)
	}
	if got != "a<nil>c<nil>" {
		t.Error(got)
	}
}

func TestALineWithoutEndIsRefused(t *testing.T) {
	got := read(folder(map[string]string{"f.jsonl": strings.Repeat("x", fdr.MaxLine+1)}))
	if len(got) != 1 || got[0] != "f.jsonl:1: the line is longer than 16 MiB" {
		t.Errorf("%.100q", got)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(line(0, "a") + `{"ts":"2027-01-02T09:30:00+0200","kind":"b","payload":[{}]}`)
	f.Fuzz(func(t *testing.T, content string) {
		for record, err := range fdr.Records(folder(map[string]string{"f.jsonl": content})) {
			if err == nil && (!json.Valid(record.JSON) || record.Payload != nil && !json.Valid(record.Payload) || record.Kind == "") {
				t.Errorf("accepted %+v", record)
			}
		}
	})
}
