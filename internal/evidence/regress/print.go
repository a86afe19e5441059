package regress

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/console"
)

// maxListed is how many findings of a kind the console and the summary have. The page has all.
const maxListed = 20

func (c *comparison) headline() string {
	compared := fmt.Sprintf("%s and %s compared with %s",
		count(c.rows, "row"), count(c.measurements, "measurement"), count(len(c.runs)-1, "baseline"))
	switch c.code() {
	case exit.Failed:
		return fmt.Sprintf("worse: %s; %s", count(len(c.findings[worse]), "finding"), compared)
	case exit.NoVerdict:
		return "no verdict: not all could be compared; " + compared
	}
	return "no worse: " + compared
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// listed says once what is the same for many rows, such as a clock that differs.
func listed(findings []finding) []finding {
	var all []finding
	at, more := map[finding]int{}, map[int]int{}
	for _, f := range findings {
		key := finding{name: f.name, words: f.words, quote: f.quote}
		if i, seen := at[key]; seen {
			more[i]++
		} else {
			at[key], all = len(all), append(all, f)
		}
	}
	for i, n := range more {
		all[i].words = fmt.Sprintf("(and %d more) %s", n, all[i].words)
	}
	if len(all) > maxListed {
		all = append(all[:maxListed], finding{words: fmt.Sprintf("and %d more in %s", len(all)-maxListed, PageFile)})
	}
	return all
}

// join puts a finding together, with foreign text through one function and ours through another.
func (f finding) join(foreign, ours func(string) string) string {
	parts := []string{f.subject, f.name, f.words, text.Cut(f.quote, 400)}
	for i, part := range parts {
		if part = text.Line(part); i == 2 {
			parts[i] = ours(part)
		} else if part != "" {
			parts[i] = foreign(part)
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

func (f finding) String() string { return f.join(strings.Clone, strings.Clone) }

func (c *comparison) print(out io.Writer) {
	screen := console.New(out)
	for _, k := range kinds {
		for _, f := range listed(c.findings[k]) {
			screen.Notice("%s: %s", k, f)
		}
	}
}

var (
	backticks = regexp.MustCompile("`+")
	markup    = regexp.MustCompile("[\\\\`*_\\[\\]<>&~$@#|!]|:/|www\\.")
)

// codeSpan is the one place in Markdown where nothing becomes a link, a mention or a tag.
func codeSpan(s string) string {
	fence := "`"
	for _, run := range backticks.FindAllString(s, -1) {
		fence = max(fence, run+"`")
	}
	return fence + " " + s + " " + fence
}

// prose is for our own words, which may hold a user's unit.
func prose(s string) string {
	if markup.MatchString(s) {
		return codeSpan(s)
	}
	return s
}

func (c *comparison) writeMarkdown(out io.Writer) error {
	var md strings.Builder
	fmt.Fprintf(&md, "### tierloop regress, run %s\n\n**%s**\n", codeSpan(text.Line(c.run().Run.ID)), c.headline())
	for _, caveat := range c.run().Caveats() {
		if caveat.Kind == "stand-in" {
			fmt.Fprintf(&md, "\nstand-in: %s\n", prose(text.Line(caveat.Text)))
		}
	}
	for _, k := range kinds {
		if len(c.findings[k]) > 0 {
			fmt.Fprintf(&md, "\n#### %s\n\n", k)
		}
		for _, f := range listed(c.findings[k]) {
			fmt.Fprintf(&md, "- %s\n", f.join(codeSpan, prose))
		}
	}
	_, err := io.WriteString(out, md.String())
	return err
}
