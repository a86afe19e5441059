package acceptance

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"tierloop/internal/test/testenv"
)

func TestCleanRemovesARunOnlyOnceItIsDead(t *testing.T) {
	t.Parallel()
	victim := prepareDrill(t, "-k", "LONG").start()
	t.Cleanup(func() { _ = victim.Process.Kill() })
	victim.awaitFile("evidence/LONG/*/scenario.log", "under way")
	clean := func(args ...string) *finished {
		return prepare(t, testenv.Binary(t), append([]string{"clean", victim.ID}, args...)...).wait()
	}
	stillThere := func() {
		t.Helper()
		wantText(t, "what Docker has", leftovers(t, victim.ID), "e2e-runner", "e2e-net", "fdr-output")
	}
	clean().wantExit(0, "live stack", "left alone")
	stillThere()

	// As in a power cut, the child that would have cleaned up goes too.
	children, err := exec.Command(testenv.Tool(t, "pgrep"), "-P", strconv.Itoa(victim.Process.Pid)).Output()
	check(t, err)
	for child := range strings.FieldsSeq(string(children)) {
		pid, err := strconv.Atoi(child)
		check(t, errors.Join(err, syscall.Kill(pid, syscall.SIGKILL)))
	}
	check(t, victim.Process.Kill())
	victim.wait()

	clean("--dry-run").wantExit(0, "dead stack", "would be removed")
	stillThere()
	clean().wantExit(0, "dead stack", ": removed")
	check(t, eventually(time.Minute, func() error { // the engine may have been making the next SUT
		if clean(); leftovers(t, victim.ID) != "" {
			return errors.New("left: " + leftovers(t, victim.ID))
		}
		return nil
	}))
	clean().wantExit(0, "no stacks to clean")
}

func TestEgressScenariosPassOnTheDefaultStack(t *testing.T) {
	t.Parallel()
	// The second one starts only if the first left the stack whole.
	f := run(t, append([]string{"-k", "NFT-SEC-02 or NFT-SEC-05", "--workers", "1"}, oneCell...)...).wantExit(0)
	f.wantRows("NFT-SEC-02", "PASS")
	f.wantRows("NFT-SEC-05", "PASS")
	wantText(t, "the evidence", f.file("evidence/NFT-SEC-05/inav-okvis2/attachments/egress.json"), `"reached": false`, `"controls"`, `"reached": true`)

	opened := prepare(t, testenv.Binary(t), "run", "-f", "open.yml").write("open.yml", "networks: {e2e-net: {internal: false}}")
	opened.finish().wantExit(2, "the SUT could get out")
}
