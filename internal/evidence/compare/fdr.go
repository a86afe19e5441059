package compare

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gocarina/gocsv"

	"tierloop/e2e/fdr"
	"tierloop/internal/evidence/results"
)

// envelope is what the canonicaliser saw of an FDR record, on its one pass over it.
type envelope struct {
	frameField  string
	kind, frame []byte
	timed       bool
}

func (e *envelope) watch(parent, name, value []byte) {
	switch {
	case parent != nil:
		if string(name) == e.frameField && string(parent) == "payload" {
			e.frame = append(e.frame[:0], value...)
		}
	case string(name) == "kind":
		e.kind = append(e.kind[:0], value...)
	case string(name) == "ts":
		var t time.Time
		e.timed = value[0] == '"' && t.UnmarshalJSON(value) == nil
	}
}

// readFDR gives records in canonical form.
func readFDR(dir string, s *side, visit func(record) error) error {
	leadIn, err := leadInFrames(filepath.Join(filepath.Dir(dir), results.ReplayCSV))
	if err != nil {
		return fmt.Errorf("%s: %w", results.ReplayCSV, err)
	}
	segments, err := fdr.Segments(os.DirFS(dir))
	if err != nil {
		return err
	}
	e := envelope{frameField: s.frameField()}
	form := canonicaliser{volatile: s.scope.volatile, watch: e.watch}
	read := func(line fdr.Line) (record, error) {
		e.kind, e.frame, e.timed = e.kind[:0], e.frame[:0], false
		canonical, flaw := form.of(line.Text)
		var kind []byte
		if flaw == nil && e.timed && len(e.kind) > 2 && e.kind[0] == '"' && !slices.Contains(e.kind, '\\') {
			kind = e.kind[1 : len(e.kind)-1]
		} else if r, err := line.Record(); err != nil { // what is unusual is for package fdr to judge
			return record{}, err
		} else {
			kind = []byte(r.Kind)
		}
		if !errors.Is(flaw, errSyntax) && (len(e.frame) == 0 || string(e.frame) == "null" || len(leadIn) > 0 && leadIn[frameNumber(string(e.frame))]) {
			return record{}, nil
		}
		key := string(kind) + " frame " + string(e.frame)
		if flaw != nil {
			return record{}, fmt.Errorf("%s: %w", key, flaw)
		}
		return record{key, canonical}, nil
	}
	for _, segment := range segments {
		for line, err := range fdr.Lines(os.DirFS(dir), segment) {
			var r record
			if err == nil {
				r, err = read(line)
			}
			if err == nil {
				err = visit(r)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// frameField is the payload field that names a record's frame, as the run was configured.
func (r run) frameField() string {
	var settings map[string]string
	_ = json.Unmarshal(r.Run.Settings, &settings) // a run without them had the default
	return cmp.Or(settings["sut.fdr.frame_field"], "frame_id")
}

// leadInFrames returns the numbers of the frames that were shown while waiting
// for a first fix. How many there are depends on how long the SUT took to start.
func leadInFrames(file string) (map[string]bool, error) {
	in, err := os.Open(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer in.Close()
	frames := map[string]bool{}
	return frames, gocsv.UnmarshalToCallback(in, func(line struct {
		Item   string `csv:"item"`
		Number string `csv:"number"`
		LeadIn bool   `csv:"lead_in"`
	}) {
		if line.Item == "frame" && line.LeadIn {
			frames[frameNumber(line.Number)] = true
		}
	})
}

// frameNumber is the same for 12, "12" and the file's name, "00000012.jpg".
func frameNumber(id string) string {
	return strings.TrimLeft(strings.TrimSuffix(strings.Trim(id, `"`), ".jpg"), "0")
}
