package agent

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"
)

// Facts describe a board. What it does not tell is empty.
type Facts struct {
	Hostname  string `json:"hostname"`
	Arch      string `json:"arch"`
	Kernel    string `json:"kernel"`
	Jetson    bool   `json:"jetson"`
	Model     string `json:"model"`
	L4T       string `json:"l4t_release"`
	PowerMode string `json:"power_mode"` // the name: numbers differ by module
}

// Accept refuses a board that is not a Jetson, unless it is declared a stand-in.
func (f Facts) Accept(standIn bool) error {
	if f.Jetson || standIn {
		return nil
	}
	return fmt.Errorf("it is not a Jetson: model %s, L4T release %s\n  to use it anyway, labelled as a stand-in, set bench.stand_in",
		cmp.Or(f.Model, "unknown"), cmp.Or(f.L4T, "none"))
}

var (
	l4tRelease = regexp.MustCompile(`^# (R\d+) .*REVISION: ([\d.]+)`)
	powerMode  = regexp.MustCompile(`NV Power Mode: *(\S+)`)
)

func gatherFacts(ctx context.Context) Facts {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	mode, _ := run(ctx, "nvpmodel", "-q") // it prints errors beside a good answer
	return readFacts(os.DirFS("/"), mode)
}

func readFacts(root fs.FS, nvpmodel string) Facts {
	f := Facts{
		Arch:     runtime.GOARCH,
		Hostname: readText(root, "proc/sys/kernel/hostname"),
		Kernel:   readText(root, "proc/sys/kernel/osrelease"),
		Model:    readText(root, "proc/device-tree/model"),
	}
	if m := l4tRelease.FindStringSubmatch(readText(root, "etc/nv_tegra_release")); m != nil {
		f.L4T = m[1] + "." + m[2]
	}
	if m := powerMode.FindStringSubmatch(nvpmodel); m != nil {
		f.PowerMode = m[1]
	}
	// The model need not say Jetson, and a container image can hold the release file.
	f.Jetson = strings.Contains(readText(root, "proc/device-tree/compatible"), "nvidia,tegra")
	return f
}

func readText(root fs.FS, name string) string {
	content, _ := fs.ReadFile(root, name) // absent is empty
	return strings.Trim(string(content), "\x00 \n")
}
