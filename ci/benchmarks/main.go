// Command bench times tierloop against its peers and its targets, and prints
// a Markdown table. Arguments select sections by name; the default is all.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

type section struct {
	name string
	run  func(*B)
}

var sections = []section{
	{"stack", benchStack},
	{"suite", benchSuite},
	{"run", benchRun},
	{"pytest", benchPytest},
	{"bundle", benchBundle},
	{"growth", benchGrowth},
	{"commands", benchCommands},
	{"config", benchConfig},
	{"reports", benchReports},
	{"tlog", benchTlog},
	{"tap", benchTap},
	{"data", benchData},
	{"camera", benchCamera},
	{"import", benchImport},
	{"replay", benchReplay},
	{"flight", benchFlight},
	{"wall", benchWall},
	{"verdicts", benchVerdicts},
	{"wall-cell", benchWallCell},
	{"scan", benchScan},
	{"compare", benchCompare},
	{"audit", benchAudit},
	{"tier2", benchTier2},
}

func main() {
	rounds := flag.Int("rounds", 5, "measurements of each side of each row")
	quick := flag.Bool("quick", false, "inputs a twentieth of the size, to check the benchmark itself")
	child := flag.Bool("child", false, "run the one section in this process")
	flag.Parse()
	root, err := filepath.Abs("../..")
	check(err)
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(sections, func(s section) bool { return s.name == name }) {
			check(fmt.Errorf("no section %q", name))
		}
	}

	if !*child {
		fmt.Println("| Work | tierloop | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|")
	}
	for _, s := range sections {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), s.name) {
			continue
		}
		if !*child {
			// A process's peak memory starts at its parent's, so one section's must not reach the next.
			self, err := os.Executable()
			check(err)
			cmd := exec.Command(self, "-child", fmt.Sprint("-rounds=", *rounds), fmt.Sprint("-quick=", *quick), s.name)
			cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
			Exec(cmd, 0)
			continue
		}
		dir, err := os.MkdirTemp("", "tierloop-bench-")
		check(err)
		func() {
			defer func() { check(os.RemoveAll(dir)) }()
			s.run(&B{Root: root, Binary: filepath.Join(root, "bin", "tierloop"), Dir: dir, Rounds: *rounds, quick: *quick})
		}()
	}
}

// check panics, so that deferred clean-ups run: a benchmark that went wrong has no figure.
func check(err error) {
	if err != nil {
		panic(err)
	}
}
