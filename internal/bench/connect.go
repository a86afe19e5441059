package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/linuxbuild"
	"tierloop/internal/bench/agent"
)

// Enrolment is the file that marks a board as a test bench.
const Enrolment = "/etc/tierloop/enrolled"

// identify ties an enrolment to the module's serial number, so that a bench's
// disk image does not enroll the aircraft that it is copied to.
const identify = `
	id=/proc/device-tree/serial-number; [ -e $id ] || id=/etc/machine-id; id=$(sha256sum <$id) || exit;
	[ -d /run/systemd/system ] || { echo ` + marker + `no-systemd; exit; };`

const enrollScript = identify + `
	mkdir -p $(dirname ` + Enrolment + `) && echo "$id" >` + Enrolment + ` && echo ` + marker + `enrolled`

// agentScript writes nothing to a board that is not enrolled. It fetches our
// build over the same session when the board lacks it, and becomes the agent.
const agentScript = identify + `
	[ "$(cat ` + Enrolment + ` 2>/dev/null)" = "$id" ] || { echo ` + marker + `not-enrolled; exit; };
	echo ` + marker + `machine $(uname -m);
	read sum size || exit;
	agent=` + agent.BinDir + `/$sum;
	[ -x $agent ] || {
		umask 077; mkdir -p ` + agent.BinDir + ` || exit;
		echo ` + marker + `send;
		head -c $size >$agent.$$ && [ "$(sha256sum <$agent.$$ | head -c 64)" = $sum ] &&
		chmod +x $agent.$$ && sync $agent.$$ && mv $agent.$$ $agent || { rm -f $agent.$$; exit 1; };
	};
	echo ` + marker + `ready;
	exec $agent internal agent`

var errNoSystemd = errors.New("it does not run systemd")

// Enroll marks a board as a test bench, which runs may then borrow.
func Enroll(ctx context.Context, host, sshConfig string) error {
	s, err := route{host: host, sshConfig: sshConfig}.open(enrollScript)
	if err != nil {
		return err
	}
	defer s.Close()
	defer context.AfterFunc(ctx, s.close)()
	word, _, err := s.next(ctx)
	if err == nil && word != "enrolled" {
		err = errNoSystemd
	}
	return withHost(host, err)
}

func withHost(host string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("bench %s: %w", host, err)
}

// Finder returns the path of this program's build for linux/arch.
type Finder func(ctx context.Context, arch string) (string, error)

func findBuild(ctx context.Context, arch string) (string, error) {
	build, err := linuxbuild.Find(ctx, arch)
	return build.Path, err
}

// connector opens sessions to agents, one at a time.
type connector struct {
	find   Finder
	builds map[string]build // by the board's machine name
}

type build struct {
	path, sum string
	size      int64
}

func newConnector(find Finder) *connector {
	if find == nil {
		find = findBuild
	}
	return &connector{find, map[string]build{}}
}

func (c *connector) build(ctx context.Context, machine string) (b build, err error) {
	if known, ok := c.builds[machine]; ok {
		return known, nil
	}
	arch := map[string]string{"aarch64": "arm64", "x86_64": "amd64"}[machine]
	if arch == "" {
		return b, fmt.Errorf("its processor is %s, want aarch64 or x86_64", machine)
	}
	if b.path, err = c.find(ctx, arch); err != nil {
		return b, err
	}
	if b.sum, b.size, err = disk.SHA256(b.path); err != nil {
		return b, err
	}
	c.builds[machine] = b
	return b, nil
}

// refusal is the agent's own answer, which asking again will not change.
type refusal string

func (r refusal) Error() string { return string(r) }

// connect starts the agent on a board and greets it. The caller closes the session.
func (c *connector) connect(ctx context.Context, r route, hello agent.Hello) (_ *session, welcome agent.Welcome, err error) {
	const timeout = 10 * time.Minute // for a cross-build, and its upload over a poor link
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer from its agent in %v", timeout))
	defer cancel()
	s, err := r.open(agentScript)
	if err != nil {
		return nil, welcome, err
	}
	defer context.AfterFunc(ctx, s.close)()
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if err := c.install(ctx, s); err != nil {
		return nil, welcome, err
	}
	_ = json.NewEncoder(s).Encode(hello) // the read reports a session that has ended
	line, err := s.ReadBytes('\n')
	if err != nil {
		return nil, welcome, s.failure(ctx)
	}
	if err := json.Unmarshal(line, &welcome); err != nil {
		return nil, welcome, fmt.Errorf("its agent answered %.80q: %w", line, err)
	}
	if welcome.Refused != "" {
		return nil, welcome, refusal(welcome.Refused)
	}
	return s, welcome, nil
}

// install follows agentScript up to the start of the agent.
func (c *connector) install(ctx context.Context, s *session) error {
	var b build
	for {
		word, rest, err := s.next(ctx)
		if err != nil {
			return err
		}
		switch word {
		case "no-systemd":
			return errNoSystemd
		case "not-enrolled":
			return fmt.Errorf("it is not enrolled as a test bench, so it was not touched\n  if it is not in an aircraft, run: tierloop bench enroll %s", s.route.host)
		case "machine":
			if b, err = c.build(ctx, rest); err != nil {
				return err
			}
			fmt.Fprintln(s, b.sum, b.size)
		case "send":
			// A short file would leave the board waiting for the rest.
			if n, _ := disk.CopyTo(s, b.path); n != b.size {
				_ = s.Writer.(io.Closer).Close()
			}
		case "ready":
			return nil
		}
	}
}
