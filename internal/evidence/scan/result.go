package scan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// Result is what a scan of a folder came to.
type Result struct {
	Files     int
	Bytes     int64
	Findings  []Finding // by path and offset
	Unscanned []Unscanned
}

// File is an entry of the folder.
type File struct {
	Path  string `json:"-"`    // relative to the folder; it may itself hold a secret
	Shown string `json:"path"` // Path, safe to print
}

// Finding is the first place in a file where a secret has an encoding.
type Finding struct {
	File
	Hit
	// Inside is "" for the file's own bytes; else its name, its link, or the layers of packing.
	Inside string `json:"inside,omitempty"`
	Offset int64  `json:"offset"`
	Line   int    `json:"line,omitempty"` // in the file's own bytes
}

const (
	inName = "the name"
	inLink = "the link"
)

// Place says where the secret is.
func (f Finding) Place() string {
	switch f.Inside {
	case "":
		return fmt.Sprintf("%s:%d (byte %d)", f.Shown, f.Line, f.Offset)
	case inName, inLink:
		return fmt.Sprintf("%s (in %s)", f.Shown, f.Inside)
	}
	return fmt.Sprintf("%s (byte %d inside %s)", f.Shown, f.Offset, f.Inside)
}

// Unscanned is an entry that could not be read to its end.
type Unscanned struct {
	File
	Reason string `json:"reason"`
}

func (u Unscanned) String() string { return u.Shown + " could not be scanned for secrets: " + u.Reason }

func (j *job) found(name, inside string, places []place) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, p := range places {
		j.result.Findings = append(j.result.Findings, Finding{File: File{Path: name}, Hit: p.Hit, Inside: inside, Offset: p.offset})
	}
}

func (j *job) failed(name string, err error) {
	if err == nil {
		return
	}
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.result.Unscanned = append(j.result.Unscanned, Unscanned{File{name, j.shown(name)}, j.shown(err.Error())})
}

// shown makes text from the folder safe for a terminal and a report.
func (j *job) shown(text string) string {
	text, _ = j.matcher.Redact(text)
	return unquoted(fmt.Sprintf("%q", text))
}

// finish makes the result independent of the order in which the cores worked.
func (j *job) finish() {
	r := &j.result
	slices.SortFunc(r.Unscanned, func(a, b Unscanned) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Reason, b.Reason))
	})
	r.Unscanned = slices.CompactFunc(r.Unscanned, func(a, b Unscanned) bool { return a.Path == b.Path })

	slices.SortFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Inside, b.Inside), cmp.Compare(a.Offset, b.Offset),
			strings.Compare(a.Label, b.Label), cmp.Compare(len(a.Encoding), len(b.Encoding)), strings.Compare(a.Encoding, b.Encoding))
	})
	type secretIn struct{ path, inside, label, encoding string }
	whole, seen := map[secretIn]bool{}, map[secretIn]bool{}
	for _, f := range r.Findings {
		if !f.Partial {
			whole[secretIn{f.Path, f.Inside, f.Label, ""}] = true
		}
	}
	var kept []Finding
	lines := lineCounter{job: j}
	for _, f := range r.Findings {
		id := secretIn{f.Path, f.Inside, f.Label, f.Encoding}
		if seen[id] || f.Partial && whole[secretIn{f.Path, f.Inside, f.Label, ""}] {
			continue
		}
		seen[id] = true
		if f.Inside == "" {
			f.Line = lines.at(f.Path, f.Offset)
		}
		f.Shown, f.Inside = j.shown(f.Path), j.shown(f.Inside)
		kept = append(kept, f)
	}
	r.Findings = kept
}

// lineCounter reads a file once for offsets that rise. Only files with a
// finding pay for their line numbers.
type lineCounter struct {
	job    *job
	path   string
	offset int64
	breaks int
}

// at returns the line of an offset, or 0 when the file cannot be read again.
func (c *lineCounter) at(path string, offset int64) int {
	if path != c.path {
		*c = lineCounter{job: c.job, path: path}
	}
	file, err := c.job.open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	if _, err := io.Copy(c, io.NewSectionReader(file, c.offset, offset-c.offset)); err != nil {
		return 0
	}
	return c.breaks + 1
}

func (c *lineCounter) Write(p []byte) (int, error) {
	c.offset += int64(len(p))
	c.breaks += bytes.Count(p, []byte{'\n'})
	return len(p), nil
}
