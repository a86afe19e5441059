package linuxbuild

import "debug/elf"

// Architecture is a program's processor as GOARCH spells it, or "" for one that we do not run on.
func Architecture(machine elf.Machine) string { return architectures[machine] }
