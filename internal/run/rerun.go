package run

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"tierloop/internal/config"
	"tierloop/internal/plan"
)

var (
	plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	// These mean something to -k even behind a backslash.
	patternEscapes = strings.NewReplacer(",", `\x2c`, " ", `\x20`, `\(`, `\x28`, `\)`, `\x29`)
)

// rerunCommand runs an item again, alone, in the folder that this run was started in.
func rerunCommand(cfg *config.Config, item *plan.Item) string {
	program := os.Args[0] // which may be a team's own, with its scenarios
	if filepath.Base(program) == "tierloop" && filepath.IsAbs(program) {
		program = "tierloop"
	}
	pattern := "^" + patternEscapes.Replace(regexp.QuoteMeta(item.Scenario.ID)) + "$"
	words := append([]string{program, "run", "-k", pattern, "--fc-adapter", item.Adapter, "--vio-strategy", item.Strategy}, cfg.RowFlags()...)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
