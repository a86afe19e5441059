package benchtest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const packages = "systemd-sysv,openssh-server,sudo,dbus,procps,python3-minimal,libpython3-stdlib"

// ErrCannotBuild reports a machine that has neither the board's image nor the
// means to make it.
var ErrCannotBuild = errors.New("the stand-in board needs a Debian host with mmdebstrap and fetched apt lists")

// rootImage returns the image of the board's root file system. The first call
// on a machine builds it from that machine's own Debian mirror.
func rootImage(ctx context.Context) (string, error) {
	if image := os.Getenv("TEST_BOARD_IMAGE"); image != "" { // such as one with another systemd
		return image, nil
	}
	sum := sha256.Sum256([]byte(packages))
	image := fmt.Sprintf("tierloop-test-board:%x", sum[:6])

	lock := flock.New(filepath.Join(os.TempDir(), "tierloop-test-board.lock")) // test packages run side by side
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := output(ctx, "docker", "image", "inspect", image); err == nil {
		return image, nil
	}

	source, err := output(ctx, "sh", "-c", `command -v mmdebstrap >/dev/null && . /etc/os-release &&
		apt-get indextargets --format '$(CODENAME) $(REPO_URI)' 'Origin: Debian' "Codename: $VERSION_CODENAME" 'Component: main'`)
	words := strings.Fields(source)
	if err != nil || len(words) < 2 {
		return "", ErrCannotBuild
	}
	suite, mirror := words[0], words[1]

	dir, err := os.MkdirTemp("", "tierloop-board-root-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	archive := filepath.Join(dir, "root.tar")
	if _, err := output(ctx, "nice", "mmdebstrap", "--variant=essential", "--include="+packages,
		"--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/locale/*", "--dpkgopt=path-exclude=/usr/share/man/*",
		suite, archive, mirror); err != nil {
		return "", err
	}
	_, err = output(ctx, "docker", "import", archive, image)
	return image, err
}
