package linuxbuild

import (
	"context"
	"debug/elf"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"tierloop/internal/base/exit"
)

// Build is a Linux program, with all that it needs to start.
type Build struct {
	Path      string
	Arch      string   // as GOARCH spells it
	Loader    string   // the dynamic loader; empty for a static program
	Libraries []string // on this machine, the loader included
}

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

var (
	lddFound   = regexp.MustCompile(`(?m)(?:^\s*|=> )(/.*) \(0x[0-9a-f]+\)$`)
	lddMissing = regexp.MustCompile(`(?m)^.*not found.*$`)
)

// Of describes the Linux program at path, ours or anyone's.
func Of(ctx context.Context, path string) (Build, error) {
	file, err := elf.Open(path)
	if err != nil {
		return Build{}, exit.Errorf(exit.Usage, "%s is not a Linux program: %w", path, err)
	}
	defer file.Close()
	build := Build{Path: path, Arch: architectures[file.Machine]}
	if build.Arch == "" {
		return Build{}, exit.Errorf(exit.Usage, "%s is for %s, want x86-64 or AArch64", path, file.Machine)
	}
	i := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return build, nil
	}
	loader, err := io.ReadAll(file.Progs[i].Open())
	if err != nil {
		return Build{}, exit.Errorf(exit.Usage, "%s is damaged: %w", path, err)
	}
	build.Loader = strings.TrimRight(string(loader), "\x00")

	listing, err := exec.CommandContext(ctx, "ldd", "--", path).CombinedOutput()
	if err != nil {
		return Build{}, exit.Errorf(exit.Usage, "cannot list the shared libraries of %s with ldd: %w %s\n  use a static build, or do this on a linux/%s machine",
			path, err, strings.TrimSpace(string(listing)), build.Arch)
	}
	if missing := lddMissing.Find(listing); missing != nil {
		return Build{}, exit.Errorf(exit.Usage, "%s cannot start on this machine: %s\n  install that library, or use a static build", path, strings.TrimSpace(string(missing)))
	}
	build.Libraries = []string{build.Loader}
	for _, found := range lddFound.FindAllSubmatch(listing, -1) {
		if library := string(found[1]); !slices.Contains(build.Libraries, library) {
			build.Libraries = append(build.Libraries, library)
		}
	}
	return build, nil
}

// Architecture is a program's processor as GOARCH spells it, or "" for one that we do not run on.
func Architecture(machine elf.Machine) string { return architectures[machine] }
