package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/docker/go-units"

	"tierloop/internal/base/disk"
)

// borrow stops the SUT's units and puts them under the test settings.
func (s *service) borrow(ctx context.Context, b Borrowing) (Borrowed, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.borrowing, s.killModes, s.dropIns = b, map[string]string{}, map[string]string{}
	borrowed := Borrowed{Versions: map[string]string{}}
	if err := s.checkDisk(); err != nil {
		return borrowed, err
	}
	if err := systemctl(ctx, "daemon-reload"); err != nil { // a deploy command may have changed a unit
		return borrowed, err
	}
	for _, name := range s.found.Units {
		unit, err := usableUnit(ctx, name)
		if err != nil {
			return borrowed, err
		}
		s.killModes[name] = unit["KillMode"]
		if borrowed.Versions[name], err = version(ctx, b.VersionCommand, unit.program()); err != nil {
			return borrowed, fmt.Errorf("cannot tell the SUT's version: %w", err)
		}
		if got := borrowed.Versions[name]; b.ExpectVersion != "" && got != b.ExpectVersion {
			return borrowed, fmt.Errorf("the SUT's version is %.200q, want %q (bench.expect_version)\n  install that version, or set bench.deploy to do so", got, b.ExpectVersion)
		}
	}

	for _, path := range []string{b.FDR, b.Tiles, b.Frames, b.PasskeyPath} {
		s.found.willCreate(filepath.Clean(path))
	}
	err := errors.Join(s.found.save(), os.WriteFile(passkeyFile, b.Passkey, 0o444), os.WriteFile(envFile, nil, 0o600))
	if err != nil {
		return borrowed, err
	}
	// First, so that the SUT as found ends under its own settings.
	if err := systemctl(ctx, append([]string{"stop", "--"}, s.found.Units...)...); err != nil {
		return borrowed, err
	}
	err = s.confine(ctx)
	borrowed.HiddenSerial = s.hidden.names()
	return borrowed, err
}

// confine brings the drop-ins up to date with the serial devices present.
func (s *service) confine(ctx context.Context) error {
	s.hidden = serialDevices(s.borrowing.AllowSerial)
	for _, name := range s.found.Units {
		text, err := s.borrowing.dropInText(s.killModes[name], s.hidden.names())
		if err != nil {
			return err
		}
		if text == s.dropIns[name] {
			continue
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(dropIn(name)), 0o755), os.WriteFile(dropIn(name), []byte(text), 0o644)); err != nil {
			return err
		}
		if err := systemctl(ctx, "daemon-reload"); err != nil {
			return err
		}
		unit, err := show(ctx, name, "DropInPaths", "BindPaths")
		if err != nil {
			return err
		}
		if !strings.HasSuffix(unit["DropInPaths"], dropIn(name)) || !strings.Contains(unit["BindPaths"], fdrDir) {
			return fmt.Errorf("the test settings of %s are not in force; its drop-ins are: %s\n  rename any that sorts after ours", name, unit["DropInPaths"])
		}
		s.dropIns[name] = text
	}
	return nil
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

// CheckDisk refuses a disk so full that the SUT could fail for that reason.
func CheckDisk(free, least int64) error {
	if free >= least {
		return nil
	}
	return fmt.Errorf("the board's disk is full: %s free under %s, want %s (bench.min_free)\n  make room; %s holds only cached frames and can go between runs",
		units.BytesSize(float64(free)), DataDir, units.BytesSize(float64(least)), framesDir)
}

func (s *service) checkDisk() error { return CheckDisk(freeBytes(), s.borrowing.MinFreeBytes) }
