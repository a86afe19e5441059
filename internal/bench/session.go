package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"tierloop/internal/base/exit"
)

// Local is the host name that means this machine, without ssh.
const Local = "localhost"

// route is the way to one board.
type route struct {
	host      string
	sshConfig string
	again     bool // after a lost link
}

// asRoot runs its $0 as root. Scripts are constants of ours: whatever a user
// typed travels as data on standard input, and never meets a shell.
const asRoot = `export LC_ALL=C; [ "$(id -u)" = 0 ] || exec sudo -n sh -c "$0"; exec sh -c "$0"`

func (r route) command(script string) (*exec.Cmd, error) {
	// One line without quotes or escapes reads the same in every login shell.
	script = strings.Join(strings.Fields(script), " ")
	if r.host == Local {
		return exec.Command("sh", "-c", asRoot, script), nil
	}
	if r.host == "" || r.host[0] == '-' || strings.ContainsFunc(r.host, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-@:/[]%+", c)
	}) {
		return nil, exit.Errorf(exit.Usage, "%.80q is not a host: want an ssh alias, [USER@]HOST or ssh://[USER@]HOST:PORT", r.host)
	}
	args := append(r.configArgs(), "-T")
	for _, option := range []string{
		"StrictHostKeyChecking=yes", "BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=5", "ServerAliveCountMax=3",
		"ClearAllForwardings=yes", "ForwardAgent=no", "ForwardX11=no", "RemoteCommand=none", "ControlMaster=no", "LogLevel=ERROR",
	} {
		args = append(args, "-o", option)
	}
	if r.again {
		args = append(args, "-o", "ControlPath=none") // a shared connection may be what died
	}
	return exec.Command("ssh", append(args, "--", r.host, "sh -c '"+asRoot+"' '"+script+"'")...), nil
}

func (r route) configArgs() []string {
	if r.sshConfig == "" {
		return nil
	}
	return []string{"-F", r.sshConfig}
}

// session is a script running as root on a board.
type session struct {
	*bufio.Reader
	io.Writer
	route  route
	cmd    *exec.Cmd
	stderr bytes.Buffer
	exited chan struct{}
	close  func()
}

func (r route) open(script string) (*session, error) {
	cmd, err := r.command(script)
	if err != nil {
		return nil, err
	}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, theirs, err := os.Pipe() // unlike StdoutPipe's, it can be read after Wait
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	s := &session{Reader: bufio.NewReader(out), Writer: in, route: r, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirs, &s.stderr, time.Second
	// Ctrl-C must not take the link that gives the bench back, and without a
	// terminal neither a jump host nor sudo can stop to ask a question.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, out.Close())
	}
	go func() {
		defer close(s.exited)
		_ = cmd.Wait() // failure reads the state
	}()
	s.close = sync.OnceFunc(func() {
		_, _ = in.Close(), out.Close()
		select {
		case <-s.exited:
		default:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // a local sudo refuses, and ends with its input
		}
	})
	return s, nil
}

// Close ends the session, and interrupts its reads and writes.
func (s *session) Close() error {
	s.close()
	return nil
}

// marker starts the lines of our scripts; a login script may print others.
const marker = "tierloop-says "

// next returns the script's next word, and what follows it.
func (s *session) next(ctx context.Context) (word, rest string, err error) {
	for {
		line, err := s.ReadString('\n')
		if err != nil {
			return "", "", s.failure(ctx)
		}
		if _, said, ok := strings.Cut(line, marker); ok {
			word, rest, _ = strings.Cut(strings.TrimSpace(said), " ")
			return word, rest, nil
		}
	}
}

// failure explains why a session ended early.
func (s *session) failure(ctx context.Context) error {
	select {
	case <-s.exited:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	said := strings.TrimSpace(s.stderr.String())
	last := said[strings.LastIndexByte(said, '\n')+1:]
	ssh := strings.Join(append(append([]string{"ssh"}, s.route.configArgs()...), s.route.host), " ")
	switch has := func(text string) bool { return strings.Contains(said, text) }; {
	case has("HOST IDENTIFICATION HAS CHANGED"):
		return fmt.Errorf("its host key has changed, so it may not be the same board\n  if it was reinstalled, run %s, which says how to remove the old key; then accept the new one", ssh)
	case has("Host key verification failed"):
		return fmt.Errorf("its host key is not known\n  run %s once, and accept the key if the fingerprint is the board's", ssh)
	case has("Permission denied ("):
		return fmt.Errorf("ssh cannot log in without asking: %s\n  install your key with ssh-copy-id, and load it with ssh-add if it has a passphrase", last)
	case has("sudo") && s.cmd.ProcessState.ExitCode() != 255:
		return fmt.Errorf("the agent needs root, and %s\n  on the board, run sudo visudo -f /etc/sudoers.d/tierloop and add: YOUR_USER ALL=(root) NOPASSWD: ALL", last)
	case has("No space left"):
		return fmt.Errorf("the board's disk is full: %s", last)
	case s.cmd.ProcessState.ExitCode() == 255 && s.route.host != Local:
		return fmt.Errorf("it is unreachable: %s\n  check that %s logs in", last, ssh)
	}
	return fmt.Errorf("the session ended early (%s): %.500s", s.cmd.ProcessState, said)
}
