package results

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"tierloop/internal/base/exit"
)

// Entry is one line of the stream, with one of Run, Plan and Row set. A stream
// starts with the run and its plan; rows follow as they end, and a later Run
// replaces an earlier one.
type Entry struct {
	Run  *Run  `json:"run,omitempty"`
	Plan *Plan `json:"plan,omitempty"`
	Row  *Row  `json:"row,omitempty"`
	// More says that the next line is another row of the same planned line. Rows
	// count only once the last of them is there, so that a stream cut between
	// two cases cannot pass for a command whose cases all ran.
	More bool `json:"more,omitempty"`
}

// Entries are the lines that store the rows of one planned line or of many.
func Entries(rows []Row) []Entry {
	entries := make([]Entry, len(rows))
	for i := range rows {
		entries[i] = Entry{Row: &rows[i], More: i+1 < len(rows) && rows[i+1].Index == rows[i].Index}
	}
	return entries
}

// Encode writes entries as lines of the stream.
func Encode(w io.Writer, entries ...Entry) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for i := range entries {
		if err := encoder.Encode(&entries[i]); err != nil {
			return err
		}
	}
	return nil
}

// Read loads the stream in a run's folder. The run may be live, or may have been killed.
func Read(dir string) (*Record, error) {
	name := filepath.Join(dir, StreamFile)
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, exit.Errorf(exit.Usage, "%s is not a run's folder: it has no %s\n  name a folder such as e2e-results/run-ID", dir, StreamFile)
	} else if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	defer file.Close()
	record, err := Decode(file)
	if err != nil {
		return nil, exit.Errorf(exit.Usage, "%s: %w", name, err)
	}
	return record, nil
}

// Decode reads a stream. It ignores a last line that was cut short, as a kill
// or a full disk leaves it.
func Decode(r io.Reader) (*Record, error) {
	var d decoder
	lines := bufio.NewReaderSize(r, 1<<16)
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if err != nil && err != io.EOF {
			return nil, err
		}
		if err == io.EOF && !json.Valid(line) {
			break
		}
		if err := d.add(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if d.ended == nil {
		return nil, errors.New("the stream ends before its plan")
	}
	d.record.Sort()
	return &d.record, nil
}

type decoder struct {
	record Record
	ended  map[int]bool // has every planned index; nil before the plan
	open   []Row        // rows whose line has more to come
}

func (d *decoder) add(line []byte) error {
	var entry Entry
	err := json.Unmarshal(line, &entry)
	// A newer format may not fit these types, and its version explains that best.
	if entry.Run != nil && entry.Run.FormatVersion != FormatVersion {
		return UnknownVersion(entry.Run.FormatVersion)
	}
	switch {
	case err != nil:
		return err
	case entry.Run != nil:
		d.record.Run = *entry.Run
	case d.record.Run.FormatVersion == 0:
		return errors.New("not a results stream: it does not start with a run")
	case entry.Plan != nil && d.ended != nil:
		return errors.New("a second plan: join runs with tierloop merge")
	case entry.Plan != nil:
		d.record.Plan, d.ended = *entry.Plan, make(map[int]bool, len(entry.Plan.Lines))
		d.record.Rows = make([]Row, 0, len(entry.Plan.Lines))
		for _, planned := range entry.Plan.Lines {
			d.ended[planned.Index] = false
		}
	case entry.Row != nil:
		return d.addRow(*entry.Row, entry.More)
	}
	return nil
}

func (d *decoder) addRow(row Row, more bool) error {
	ended, planned := d.ended[row.Index]
	switch {
	case !planned:
		return fmt.Errorf("row %q is not in the plan", row.Label())
	case ended:
		return fmt.Errorf("row %q has ended before", row.Label())
	case !slices.Contains(Results, row.Result):
		return fmt.Errorf("row %q has the unknown result %q", row.Label(), row.Result)
	case len(d.open) > 0 && d.open[0].Index != row.Index:
		return fmt.Errorf("rows of %q are missing", d.open[0].Planned.Label())
	}
	d.open = append(d.open, row)
	if !more {
		d.record.Rows, d.open = append(d.record.Rows, d.open...), d.open[:0]
		d.ended[row.Index] = true
	}
	return nil
}
