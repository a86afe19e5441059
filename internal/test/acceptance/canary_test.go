package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

const (
	canaryKey    = "9f3be1c07a54d2688efb0d41a7c6f39e2b85d01c7f4a66e3b9d2081cfa5e73fe"
	canarySecret = "client-secret-Qm7w4Zr9"
	canaryDB     = "database-password-8Hk2Lx5v"
)

// secretive gives a command every kind of secret and canary.
func secretive(i *invocation) *invocation {
	i.Env = append(i.Env, "CLIENT_SECRET="+canarySecret, "TIERLOOP_SUT_SECRETS_DB="+canaryDB)
	return i.write("passkey", canaryKey).write("secrets", canaryKey+"\n"+canarySecret+"\n"+canaryDB).write("tierloop.yaml", `
run: {log_level: debug}
passkey: {file: passkey}
satellite:
  auth: {type: oauth2_client_credentials, client_id: nav, client_secret: {env: CLIENT_SECRET}}
canary:
  env: {A: token, B: uuid, C: ipv4, D: ipv6, E: jws, F: private_key}
`)
}

// wantNoSecret scans a folder, and further texts, with the scan command.
func wantNoSecret(t *testing.T, dir string, texts ...string) {
	t.Helper()
	for n, text := range texts {
		check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("printed-", n)), []byte(text), 0o644))
	}
	secretive(prepare(t, testenv.Binary(t), "scan", dir, "--secret-file", "secrets")).wait().wantExit(0)
}

func TestALeakedPasskeyIsCaughtInEachSinkAndEncoding(t *testing.T) {
	t.Parallel()
	// Each strategy's cells leak in one encoding, so that no finding can stand in for another.
	batches := [][]string{{"raw", "HEX", "base64url-1"}}
	if testenv.Full() {
		batches = append(batches, []string{"hex", "base64-0", "base64-1"}, []string{"base64-2", "base64url-0", "base64url-2"})
	}
	for _, encodings := range batches {
		strategies := []string{"okvis2", "klt_ransac", "vins_mono"}
		args := []string{"run", "-k", "CANARY-SINKS", "--build-kind", "research", "--workers", "1", "--set", "sut.defects=leak-passkey"}
		for n, strategy := range strategies {
			args = append(args, "--set", "sut.cells."+strategy+".env.PLACEHOLDER_LEAK=:"+encodings[n])
		}
		f := secretive(prepare(t, drill(t), args...)).finish().wantExit(1, "a secret leaked")
		f.wantRows("CANARY-SINKS", "PASS")

		record, private := f.record(), filepath.Join(filepath.Dir(f.Dir), "quarantine-"+f.ID)
		if record.Run.Scan.Outcome != results.ScanQuarantined || len(record.Rows) != 6 {
			t.Fatalf("%+v, %d rows", record.Run.Scan, len(record.Rows))
		}
		for _, row := range record.Rows {
			link := map[string]string{"ardupilot": results.FCTlog, "inav": results.FCMSPLog}[row.Adapter]
			for _, want := range [][2]string{
				{results.SUTLog, "sut_log"}, {"fdr/*.jsonl", "fdr"}, {"fdr/leak.bin", "fdr"}, {"fdr/leak.gz", "fdr"},
				{link, "link"}, {results.GCSTlog, "tlog"}, {results.SatAudit, "sat_audit"},
			} {
				moved, _ := filepath.Glob(filepath.Join(private, row.Dir(), want[0]))
				nested, _ := filepath.Glob(filepath.Join(private, row.Dir(), strings.Replace(want[0], "/", "/*/", 1)))
				if moved = append(moved, nested...); len(moved) == 0 || !slices.ContainsFunc(record.Run.Scan.Findings, func(finding string) bool {
					return strings.HasPrefix(finding, strings.TrimPrefix(moved[0], private+"/")) && strings.Contains(finding, "(class passkey)") && strings.Contains(finding, "in sink "+want[1])
				}) {
					t.Errorf("%s as %s: %s was not found and moved", row.Label(), encodings[slices.Index(strategies, row.Strategy)], want[0])
				}
			}
		}
		prepare(t, testenv.Binary(t), "verify", "--scanned", f.Dir).wait().wantExit(0)
		wantNoSecret(t, f.Dir, f.Output)
	}
}

func TestANormalRunAtDebugLevelLeaksNothing(t *testing.T) {
	t.Parallel()
	args := []string{"run", "--vio-strategy", "okvis2", "--workers", "1"}
	if !testenv.Full() {
		args = append(args, "-k", "SMOKE-02 or FT-P-11 or FT-P-17")
	}
	f := secretive(prepare(t, testenv.Binary(t), args...)).finish().wantExit(0)
	if scan := f.record().Run.Scan; scan.Outcome != results.ScanClean || len(scan.Findings) > 0 {
		t.Errorf("%+v", scan)
	}
	t.Run("every file is in a known sink", func(t *testing.T) { wantKnownSinks(t, f) })
	t.Run("every command", func(t *testing.T) { exerciseCommands(t, f) })
	wantNoSecret(t, f.Dir, f.Output)
}

func TestAKilledRunIsScannedToo(t *testing.T) {
	t.Parallel()
	i := secretive(prepareDrill(t, "-k", "LONG", "--set", "sut.defects=leak-passkey", "--set", "sut.env.PLACEHOLDER_LEAK=:hex")).start()
	i.awaitFile("evidence/LONG/*/sut.log", canaryKey)
	check(t, i.Process.Kill())
	f := i.wait()
	i.awaitFile(results.ManifestFile, results.CSVFile)
	if run := f.record().Run; run.State != results.Abandoned || run.Scan == nil || run.Scan.Outcome != results.ScanQuarantined {
		t.Errorf("the run is %s, with the scan %+v", run.State, run.Scan)
	}
	wantNoSecret(t, f.Dir)
}
