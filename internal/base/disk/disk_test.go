package disk_test

import (
	"os"
	"testing"

	"tierloop/internal/base/disk"
	"tierloop/internal/test/testenv"
)

func TestInside(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Check(t, os.MkdirAll("run/deep", 0o755), os.Mkdir("run-2", 0o755),
		os.Symlink("run", "latest"), os.Symlink("run/deep", "shortcut"), os.Symlink("../run-2", "run/away"))
	for _, c := range []struct {
		path, dir string
		want      bool
	}{
		{"run", "run", true},
		{"run/new/newer", "run", true},
		{"latest/new", "run", true},
		{"run/new", "latest", true},
		{"shortcut/new", "run", true},
		{"run/away/new", "run", true},
		{"run", "/", true},
		{"run-2/new", "run", false},
		{".", "run", false},
		{"run", "", false},
	} {
		if got := disk.Inside(c.path, c.dir); got != c.want {
			t.Errorf("Inside(%q, %q) = %v", c.path, c.dir, got)
		}
	}
}

func TestReadStartStopsInAFileWithoutEnd(t *testing.T) {
	if start, err := disk.ReadStart("/dev/zero", 10); len(start) != 10 || err != nil {
		t.Errorf("got %d bytes and %v, want 10", len(start), err)
	}
}
