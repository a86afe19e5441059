package acceptance

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"tierloop/internal/test/testenv"
)

func TestTwoRunsWithOneSeedAreIdentical(t *testing.T) {
	t.Parallel()
	// FT-P-17 is the shortest scenario that leaves evidence in every scope.
	fly := func(args ...string) *finished {
		return run(t, append([]string{"-k", "FT-P-17", "--fc-adapter", "inav", "--vio-strategy", "okvis2", "--seed", "7", "--duration", "15s"}, args...)...)
	}
	compare := func(args ...string) *finished {
		return prepare(t, testenv.Binary(t), append([]string{"compare"}, args...)...).wait()
	}
	a, b := fly().wantExit(0), fly().wantExit(0)

	var result struct {
		Verdict string
		Scopes  []struct {
			Scope string
			A, B  struct {
				Records int
				Digest  string
			}
		}
	}
	check(t, json.Unmarshal([]byte(compare(a.Dir, b.ID, "--results-dir", filepath.Dir(b.Dir), "--json").wantExit(0).Output), &result))
	if result.Verdict != "identical" || len(result.Scopes) != 4 {
		t.Errorf("%+v", result)
	}
	for _, s := range result.Scopes {
		if s.A.Records == 0 || s.A != s.B || s.A.Digest == "" {
			t.Errorf("%+v", s)
		}
	}

	compare(a.Dir, a.Dir).wantExit(3, "A and B are one run", "\nindeterminate\n")
	compare(a.Dir, "no-such-run").wantExit(2, `there is no run "no-such-run"`)
	compare(a.Dir, b.Dir, "--scope", "tlog").wantExit(2, `there is no scope "tlog"`)

	defective := fly("--set", "sut.defects=duplicate-tiles").wantExit(1)
	compare(a.Dir, defective.Dir).wantExit(1, `result: "PASS" -> "FAIL"`, "fdr        identical", "only in B: FT-P-17/inav-okvis2 tile at", "\ndrift\n")
}
