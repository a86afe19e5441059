//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"tierloop/internal/base/disk"
	"tierloop/internal/bench/sandbox"
	"tierloop/internal/bench/unitfile"
)

// borrow installs a confined copy of each of the SUT's units, and stops the units themselves.
func (s *service) borrow(ctx context.Context, b Borrowing) (Borrowed, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.borrowing, s.copies = b, map[string]*unitfile.Copy{}
	borrowed := Borrowed{Versions: map[string]string{}, Secrets: map[string]string{}}
	err := errors.Join(s.checkDisk(), os.WriteFile(passkeyFile, b.Passkey, 0o444), os.WriteFile(envFile, nil, 0o600))
	if err != nil {
		return borrowed, err
	}
	if s.hosts, err = s.links.allow(b.AllowAddresses); err != nil {
		return borrowed, err
	}
	if err := systemctl(ctx, "daemon-reload"); err != nil { // a deploy command may have changed a unit
		return borrowed, err
	}
	for _, name := range s.found.Units {
		if borrowed.Versions[name], err = s.install(ctx, name); err != nil {
			return borrowed, err
		}
	}
	if err := errors.Join(s.found.hold(), systemctl(ctx, "daemon-reload")); err != nil {
		return borrowed, err
	}
	for _, name := range s.found.Units {
		if err := s.try(ctx, name, borrowed.Secrets); err != nil {
			return borrowed, fmt.Errorf("the unit %s cannot be confined: %w", name, err)
		}
	}
	return borrowed, systemctl(ctx, slices.Concat([]string{"stop", "--"}, s.found.Units, s.found.Triggers)...)
}

// install writes a unit's copy and its trial, and returns the SUT's version.
func (s *service) install(ctx context.Context, name string) (string, error) {
	b := s.borrowing
	if paths := b.FDR + strings.Join(b.AllowPaths, ""); strings.ContainsFunc(paths, unicode.IsControl) {
		return "", fmt.Errorf("a path holds a control character: %q", paths)
	}
	cores, _ := os.ReadFile("/proc/sys/kernel/core_pattern") // absent without core dumps
	unit, copied, err := copyUnit(ctx, name, unitfile.Sandbox{
		Root: rootDir, Network: s.links.network.Path(), EnvFile: envFile, Writable: append([]string{b.FDR}, b.AllowPaths...),
		StopGrace: b.StopGrace, CoresPiped: bytes.HasPrefix(cores, []byte("|")),
	})
	if err != nil {
		return "", err
	}
	got, err := version(ctx, b.VersionCommand, unit.command("path"))
	if err != nil {
		return "", fmt.Errorf("cannot tell the SUT's version: %w", err)
	}
	if b.ExpectVersion != "" && got != b.ExpectVersion {
		return "", fmt.Errorf("the SUT's version is %.200q, want %q (bench.expect_version)\n  install that version, or set bench.deploy to do so", got, b.ExpectVersion)
	}
	s.copies[name] = copied
	for file, text := range map[string]string{unitfile.Name(name): copied.Text, unitfile.TrialName(name): copied.TrialText} {
		err = errors.Join(err, writeUnitFile(file, text))
		// A drop-in for all services is in the copy already, as far as it may be.
		for _, dropIn := range strings.Fields(unit["DropInPaths"]) {
			err = errors.Join(err, writeUnitFile(file+".d/"+filepath.Base(dropIn), "# Masked by tierloop.\n"))
		}
	}
	return got, err
}

func writeUnitFile(name, text string) error {
	path := filepath.Join(unitDir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
}

// try confirms a unit's confinement on a process that only sleeps, before any of
// the SUT's runs. It adds the secrets in that process's environment.
func (s *service) try(ctx context.Context, name string, secrets map[string]string) (err error) {
	if err := s.makeRoot(name); err != nil {
		return err
	}
	trial := unitfile.TrialName(name)
	failed := systemctl(ctx, "start", "--", trial)
	defer func() { err = errors.Join(err, systemctl(ctx, "stop", "--", trial)) }()
	unit, err := show(ctx, trial, append(endProperties, "DropInPaths")...)
	if err != nil || failed != nil {
		return cmp.Or(err, setUpError(trial, unit), failed)
	}
	for _, dropIn := range strings.Fields(unit["DropInPaths"]) {
		if !strings.HasPrefix(dropIn, filepath.Join(unitDir, trial)) {
			return fmt.Errorf("%s applies to its copy too\n  move that file's settings into the units that need them", dropIn)
		}
	}
	seen, err := sandbox.Confirm(unit.number("MainPID"), s.root, s.links.network)
	if err != nil {
		return err
	}
	if !seen.OwnIPC {
		s.found.SharesIPC = append(s.found.SharesIPC, strconv.Itoa(s.root.UID))
	}
	found, err := boardSecrets(unit.number("MainPID"), name)
	maps.Copy(secrets, found)
	return errors.Join(err, s.found.save())
}

// makeRoot gives a unit a file system that nothing has written to.
func (s *service) makeRoot(name string) error {
	b, copied := s.borrowing, s.copies[name]
	s.root = &sandbox.Root{
		Dir: rootDir, Scratch: scratchDir, Hidden: []string{DataDir, runDir},
		Devices: b.AllowDevices, GPU: !copied.NoDevices, Hosts: s.hosts, Mounts: copied.Mounts,
	}
	s.root.UID, s.root.GID = owner(copied.User, copied.Group)
	for _, path := range b.AllowPaths {
		s.root.Shared = append(s.root.Shared, sandbox.Share{Source: path, Path: path, Writable: true})
	}
	s.root.Shared = append(s.root.Shared,
		sandbox.Share{Source: fdrDir, Path: b.FDR, Writable: true}, sandbox.Share{Source: tilesDir, Path: b.Tiles},
		sandbox.Share{Source: framesDir, Path: b.Frames}, sandbox.Share{Source: passkeyFile, Path: b.PasskeyPath})
	if s.serial != nil {
		s.root.Shared = append(s.root.Shared, sandbox.Share{Source: s.serial.device, Path: b.FCSerial})
	}
	return s.root.Make()
}

// owner returns the ids of a unit's User= and Group=. An unknown name gives 0,
// and systemd then refuses to start the unit.
func owner(name, group string) (uid, gid int) {
	u, err := user.Lookup(name)
	if err != nil {
		u, err = user.LookupId(name)
	}
	if err == nil {
		name, group = u.Uid, cmp.Or(group, u.Gid)
	}
	if g, err := user.LookupGroup(group); err == nil {
		group = g.Gid
	}
	uid, _ = strconv.Atoi(name)
	gid, _ = strconv.Atoi(group)
	return uid, gid
}

// version is what the user's command prints or, without one, a digest of the
// unit's program.
func version(ctx context.Context, command []string, program string) (string, error) {
	if len(command) > 0 {
		return run(ctx, command[0], command[1:]...)
	}
	sum, _, err := disk.SHA256(program)
	if err != nil {
		return "", err
	}
	return "sha256:" + sum, nil
}

func freeBytes() int64 {
	var fs syscall.Statfs_t
	_ = syscall.Statfs(DataDir, &fs) // we run from it
	return int64(fs.Bavail * uint64(fs.Bsize))
}

func (s *service) checkDisk() error { return CheckDisk(freeBytes(), s.borrowing.MinFreeBytes) }
