// Package audit checks that a production Compose stack holds nothing of the
// harness, whose mock lets anyone in and whose passkey is public.
package audit

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"

	"tierloop/internal/base/exit"
	"tierloop/internal/docker/compose"
)

// Report is what an audit came to. Each line starts with a Compose key.
type Report struct {
	Files     []string
	Services  int
	Findings  []string
	Unchecked []string // should have been read, and could not be
	Outside   []string // is not part of the project, and was not read
}

// Stack audits the stack that source describes, in all its profiles. A file
// named alone is audited as it is, and also with the override file that
// Compose would lay over it unasked.
func Stack(ctx context.Context, source compose.Source) (*Report, error) {
	key, err := newKeyFinder()
	if err != nil {
		return nil, err
	}
	variants := [][]string{source.Files}
	if len(source.Files) == 1 {
		name := source.Files[0]
		for _, extension := range []string{".yml", ".yaml"} {
			override := strings.TrimSuffix(name, filepath.Ext(name)) + ".override" + extension
			if _, err := os.Stat(override); err == nil {
				variants = append(variants, []string{name, override})
			}
		}
	}
	r := new(Report)
	for _, source.Files = range variants {
		// A base file may leave its images to its override.
		project, unset, err := compose.Read(ctx, source, func(o *loader.Options) { o.SkipConsistencyCheck = true })
		if err != nil {
			return nil, err
		}
		r.Files, r.Services = append(r.Files, source.Files...), max(r.Services, len(project.Services))
		for _, name := range unset {
			r.Outside = append(r.Outside, "${"+name+"} is not set")
		}
		r.checkProject(project, key)
		key.check(ctx, r, project)
	}
	if r.Services == 0 {
		return nil, exit.Errorf(exit.Usage, "%s has no services, so there is nothing to audit", strings.Join(source.Files, ", "))
	}
	for _, lines := range []*[]string{&r.Files, &r.Findings, &r.Unchecked, &r.Outside} {
		*lines = slices.Compact(slices.Sorted(slices.Values(*lines)))
	}
	return r, ctx.Err()
}

func (r *Report) find(found bool, format string, args ...any) {
	if found {
		r.Findings = append(r.Findings, fmt.Sprintf(format, args...))
	}
}

// Code is the audit's exit code.
func (r *Report) Code() exit.Code {
	switch {
	case len(r.Findings) > 0:
		return exit.Failed
	case len(r.Unchecked) > 0:
		return exit.NoVerdict
	}
	return exit.Verified
}

// Print writes every line, and then the verdict.
func (r *Report) Print(w io.Writer) {
	list := func(kind string, lines []string) {
		for _, line := range lines {
			fmt.Fprintf(w, "%s: %s\n", kind, line)
		}
	}
	list("found", r.Findings)
	list("could not check", r.Unchecked)
	list("not read", r.Outside)
	verdict := map[exit.Code]string{
		exit.Failed:    "holds parts of the harness",
		exit.NoVerdict: "has no verdict: audit it where those files can be read",
		exit.Verified:  "holds nothing of the harness; the content of its images was not read",
	}
	fmt.Fprintf(w, "the stack of %s (services: %d) %s\n", strings.Join(r.Files, ", "), r.Services, verdict[r.Code()])
}
