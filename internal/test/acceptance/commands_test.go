package acceptance

import (
	"slices"
	"strings"
	"testing"

	"tierloop/internal/base/linuxbuild"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
	"tierloop/internal/test/testenv"
)

const commandManifest = `
scenarios:
  - id: CMD-LINK
    traces_to: [AC-8.4]
    needs: [sut, satellite]
    image: &image tierloop-test:commands
    dir: my checks
    measurements: [{name: audit_bytes, unit: B, min: 1}]
    command: /bin/sh link.sh
  - id: CMD-STATIC
    junit: false
    command: [/tierloop, --version]
  - id: CMD-FAILS
    image: *image
    command: test -e commands.yaml && test ! -e e2e-results && echo no fix && exit 4
  - id: CMD-MISSING
    command: [/no/such/program]
  - id: CMD-CASES
    image: *image
    dir: my checks
    skips: [{case: barometer, reason: none is fitted}]
    command: cp cases.xml $JUNIT_OUT; exit 1
  - id: CMD-EMPTY
    image: *image
    command: echo '<testsuite/>' > $JUNIT_OUT
  - id: CMD-HANGS
    image: *image
    budget: 8s
    command: echo so far > $EVIDENCE_OUT/partial.txt; sleep 1000
`

const linkCheck = `set -e
test "$FC_ADAPTER/$VIO_STRATEGY" = inav/okvis2
until grep -rq flight_header "$FDR_DIR"; do sleep 0.1; done
wget -q -O "$EVIDENCE_OUT/audit.json" "$SATELLITE_PROVIDER_URL/mock/audit"
wget -q -O - --header "Authorization: Bearer $SCENARIO_TOKEN" --post-data '{"name": "sent.txt", "content": "aGk="}' "$SCENARIO_URL/v1/attach"
ln -s /etc/passwd "$EVIDENCE_OUT/link"
echo "{\"name\": \"audit_bytes\", \"value\": $(wc -c < "$EVIDENCE_OUT/audit.json")}" >> "$MEASUREMENTS_OUT"
`

const junitCases = `<testsuite>
<testcase name="rate" time="0.25"/>
<testcase name="fix"><failure message="fix_type is 1"/></testcase>
<testcase name="barometer"><skipped/></testcase>
<testcase name="quiet"><skipped message="a variable is unset"/></testcase>
</testsuite>`

// shellImage makes the image tierloop-test:commands.
func shellImage(t *testing.T) {
	t.Helper()
	testenv.Docker(t)
	eng, err := engine.Connect(t.Context())
	check(t, err)
	defer eng.Close()
	// BusyBox is a shell when it is named sh, and then runs its own tools.
	busybox, err := linuxbuild.Of(t.Context(), testenv.Tool(t, "busybox"))
	check(t, err)
	_, err = image.Around(t.Context(), eng, "tierloop-test:commands", busybox, "/bin/sh", nil)
	check(t, err)
}

func TestCommandScenarios(t *testing.T) {
	t.Parallel()
	shellImage(t)
	f := prepare(t, testenv.Binary(t), slices.Concat([]string{"run", "--workers", "2", "-k", "^CMD-"}, oneCell)...).
		write("tierloop.yaml", "scenarios: [commands.yaml]\n").write("commands.yaml", commandManifest).
		write("my checks/link.sh", linkCheck).write("my checks/cases.xml", junitCases).finish().wantExit(1)

	link := f.wantRows("CMD-LINK", "PASS", "stand-in: placeholder SUT")[0]
	wantText(t, "the evidence", link.Evidence, "attachments/audit.json", "attachments/sent.txt", "sut.log")
	wantText(t, "measurements.csv", f.file("measurements.csv"), "CMD-LINK,inav,okvis2,tier1-docker,1,audit_bytes,")
	f.wantRows("CMD-STATIC", "PASS")
	f.wantRows("CMD-FAILS", "FAIL", "status 4", "no fix")
	f.wantRows("CMD-MISSING", "ERROR", "/no/such/program")
	if rate := f.wantRows("CMD-CASES::rate", "PASS")[0]; rate.TimeMS != "250" {
		t.Errorf("the case took %s ms, want its own 250", rate.TimeMS)
	}
	f.wantRows("CMD-CASES::fix", "FAIL", "fix_type is 1")
	f.wantRows("CMD-CASES::barometer", "SKIP", "none is fitted")
	f.wantRows("CMD-CASES::quiet", "ERROR", "does not declare")
	f.wantRows("CMD-EMPTY", "ERROR", "no cases")
	wantText(t, "the evidence", f.wantRows("CMD-HANGS", "ERROR", "budget")[0].Evidence, "attachments/partial.txt")
	if len(f.rows()) != 10 || strings.Contains(link.Evidence, "attachments/link") {
		t.Errorf("rows: %+v", f.rows())
	}
	prepare(t, testenv.Binary(t), "verify", f.Dir).wait().wantExit(0)
}
