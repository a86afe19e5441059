// Package fdr reads the SUT's flight data recorder: every *.jsonl file under a
// folder, one JSON record a line. It streams, so the archive's size is no limit.
package fdr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Record is one line of the FDR. It stays valid after the next is read.
type Record struct {
	Time     time.Time // ts; UTC when it names no zone
	Producer string    // producer_id
	Kind     string

	// As written, and nil when absent. They share the bytes of JSON.
	SchemaVersion, Payload, Extra json.RawMessage
	// JSON is the whole line, fields that we do not know included.
	JSON json.RawMessage

	File string // relative to the FDR's root
	Line int
}

// Decode unmarshals the payload into v.
func (r Record) Decode(v any) error {
	if err := json.Unmarshal(r.Payload, v); err != nil {
		return &LineError{r.File, r.Line, fmt.Errorf("payload of %s: %w", r.Kind, err)}
	}
	return nil
}

// ErrCut is a file's last line, when it stops in mid-record: its writer was
// killed, or is still at work. Test for it with errors.Is.
var ErrCut = errors.New("the last line is cut short")

// LineError is a line that is not a record.
type LineError struct {
	File string
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// parser reuses its decoder from line to line.
type parser struct {
	decoder jsontext.Decoder
	input   bytes.Buffer
}

// parse reads the envelope in one pass that also validates the whole line.
func (p *parser) parse(line []byte) (Record, error) {
	p.input = *bytes.NewBuffer(line)
	d := &p.decoder
	d.Reset(&p.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if open, err := d.ReadToken(); err != nil {
		return Record{}, notJSON(err)
	} else if open.Kind() != '{' {
		return Record{}, errors.New("not a JSON object")
	}
	record := Record{JSON: line}
	var ts, kind, producer json.RawMessage
	for d.PeekKind() != '}' {
		name, err := d.ReadValue()
		if err != nil {
			return Record{}, notJSON(err)
		}
		if bytes.IndexByte(name, '\\') >= 0 {
			name = []byte(`"` + stringIn(name) + `"`)
		}
		field := new(json.RawMessage)
		switch string(name) {
		case `"ts"`:
			field = &ts
		case `"kind"`:
			field = &kind
		case `"producer_id"`:
			field = &producer
		case `"schema_version"`:
			field = &record.SchemaVersion
		case `"payload"`:
			field = &record.Payload
		case `"extra"`:
			field = &record.Extra
		}
		value, err := d.ReadValue()
		if err != nil {
			return Record{}, notJSON(err)
		}
		end := int(d.InputOffset())
		*field = line[end-len(value) : end : end]
	}
	if _, err := d.ReadToken(); err != nil {
		return Record{}, notJSON(err)
	}
	if int(d.InputOffset()) != len(line) {
		return Record{}, errors.New("more follows the record on the same line")
	}

	record.Kind, record.Producer = stringIn(kind), stringIn(producer)
	if record.Kind == "" {
		return Record{}, errors.New(`the record has no "kind"`)
	}
	if ts == nil {
		return Record{}, errors.New(`the record has no "ts"`)
	}
	var ok bool
	if record.Time, ok = parseTime(stringIn(ts)); !ok {
		return Record{}, fmt.Errorf(`"ts" is %.40s, want an ISO 8601 time such as "2027-01-02T09:30:00.123Z"`, ts)
	}
	return record, nil
}

func notJSON(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("not JSON at column %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("not JSON: %w", err)
}

// stringIn is a JSON string's content, and empty for any other value.
func stringIn(value []byte) string {
	if len(value) == 0 || value[0] != '"' {
		return ""
	}
	var room [64]byte
	unquoted, _ := jsontext.AppendUnquote(room[:0], value) // bad UTF-8 is replaced
	return string(unquoted)
}

func parseTime(s string) (time.Time, bool) {
	s = strings.Replace(s, " ", "T", 1) // as Python's str(datetime) has it
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		if t, err := time.Parse(layout, s); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
