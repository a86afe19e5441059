// Package benchtest runs a stand-in for a Jetson, for tests and benchmarks: a
// container with real systemd, sshd and sudo, whose tegrastats and jtop play
// back made-up samples. It uses keys and an ssh configuration of its own.
package benchtest

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"tierloop/jetson"
)

//go:embed board
var files embed.FS

// Aliases in Board.SSHConfig.
const (
	Host         = "bench"          // a user with sudo
	PasswordHost = "needs-password" // a user whose sudo wants a password
)

// Unit is the SUT's unit: the project's template, running the placeholder, or
// the shell script /opt/sut.sh when there is one.
const Unit = "gps-denied-onboard.service"

// Scripts that make the board play back a throttling one's samples, and stop that.
const (
	Heat = "echo 1 >/sys/class/thermal/cooling_device0/cur_state; touch /run/hot"
	Cool = "rm /run/hot; echo 0 >/sys/class/thermal/cooling_device0/cur_state"
)

// Board is a running stand-in. It is not enrolled.
type Board struct {
	ID        string // of the container
	Address   string // of its sshd, on loopback
	SSHConfig string
	dir       string
}

// Start boots a board on which the given tierloop is /opt/tierloop. Further
// arguments go to "docker run".
func Start(ctx context.Context, tierloop string, dockerArgs ...string) (_ *Board, err error) {
	image, err := rootImage(ctx)
	if err != nil {
		return nil, err
	}
	b := &Board{}
	if b.dir, err = os.MkdirTemp("", "tierloop-board-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, b.Close())
		}
	}()
	board, _ := fs.Sub(files, "board") // a valid name
	if err := errors.Join(os.CopyFS(b.dir, board), os.CopyFS(b.dir, jetson.Files)); err != nil {
		return nil, err
	}
	for _, key := range []string{"host_key", "user_key"} {
		if _, err := output(ctx, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(b.dir, key)); err != nil {
			return nil, err
		}
	}
	// The capabilities are for systemd's mounts, and for making the SUT's sandbox and looking into it.
	args := append([]string{
		"run", "--detach", "--rm", "--label", "tierloop.test=board", "--env", "container=docker",
		"--cap-add", "SYS_ADMIN", "--cap-add", "NET_ADMIN", "--cap-add", "SYS_PTRACE",
		"--security-opt", "apparmor=unconfined", "--cgroupns", "private",
		"--tmpfs", "/run", "--tmpfs", "/run/lock", "--tmpfs", "/var/lib/tierloop:exec,size=4g,mode=700",
		"--publish", "127.0.0.1::22", "--dns", "127.0.0.1",
		"--volume", b.dir + ":/stand-in:ro", "--volume", tierloop + ":/opt/tierloop:ro",
	}, dockerArgs...)
	if b.ID, err = output(ctx, "docker", append(args, image, "sh", "/stand-in/boot.sh")...); err != nil {
		return nil, err
	}
	if b.Address, err = output(ctx, "docker", "port", b.ID, "22/tcp"); err != nil {
		return nil, err
	}
	b.SSHConfig = filepath.Join(b.dir, "ssh_config")
	if err := b.WriteSSHConfig(b.SSHConfig, b.Address, filepath.Join(b.dir, "host_key.pub")); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	_, err = b.Shell(ctx, "until systemctl is-active --quiet multi-user.target 2>/dev/null; do sleep 0.1; done; systemctl is-active ssh")
	return b, err
}

// WriteSSHConfig writes a configuration whose aliases lead to address and
// expect the host key in the given file.
func (b *Board) WriteSSHConfig(path, address, hostKeyFile string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	key, err := os.ReadFile(hostKeyFile)
	if err != nil {
		return err
	}
	config := fmt.Sprintf(`Host %s
	User needs-password
Host *
	User tester
	HostName %s
	Port %s
	HostKeyAlias board
	IdentityFile "%s/user_key"
	IdentitiesOnly yes
	IdentityAgent none
	UserKnownHostsFile "%s.known"
	GlobalKnownHostsFile /dev/null
`, PasswordHost, host, port, b.dir, path)
	return errors.Join(os.WriteFile(path, []byte(config), 0o600), os.WriteFile(path+".known", append([]byte("board "), key...), 0o600))
}

// HostKey is the file with the board's public key.
func (b *Board) HostKey() string { return filepath.Join(b.dir, "host_key.pub") }

// OtherKey is the file with a public key that is not the board's.
func (b *Board) OtherKey() string { return filepath.Join(b.dir, "user_key.pub") }

// Shell runs a script on the board as root, not through ssh, and returns what
// it printed.
func (b *Board) Shell(ctx context.Context, script string) (string, error) {
	return output(ctx, "docker", "exec", b.ID, "sh", "-ec", script)
}

// Install adds the files of an image to the board, which keeps those that it has.
func (b *Board) Install(ctx context.Context, image string) error {
	_, err := output(ctx, "bash", "-ceo", "pipefail", `source=$(docker create "$1"); trap 'docker rm $source' EXIT
		docker export $source | docker exec -i "$2" tar -x -C / --skip-old-files --keep-directory-symlink`, "bash", image, b.ID)
	return err
}

// Close removes the board.
func (b *Board) Close() (err error) {
	if b.ID != "" {
		_, err = output(context.Background(), "docker", "rm", "--force", b.ID)
	}
	return errors.Join(err, os.RemoveAll(b.dir))
}

func output(ctx context.Context, name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}
