package results

import (
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
)

// What a run's folder holds. Paths are relative to it, and use slashes.
const (
	StreamFile       = "results.jsonl"
	RunFile          = "run.json"
	CSVFile          = "report.csv"
	JUnitFile        = "junit.xml"
	HTMLFile         = "report.html"
	MeasurementsFile = "measurements.csv"
	CoverageFile     = "coverage.csv"
	EvidenceDir      = "evidence"
	ManifestFile     = EvidenceDir + "/manifest.json"
	HostSamplesFile  = EvidenceDir + "/stack/host-samples.csv"
)

// What a row's folder (Planned.Dir) holds, as far as the scenario used each part.
const (
	FDRDir         = "fdr"
	SUTLog         = "sut.log"
	SUTSamples     = "sut-samples.csv"
	SUTFilesDir    = "sut-files" // what sut.evidence_paths collects
	FCTlog         = "fc.tlog"
	FCMSPLog       = "fc.msp.jsonl"
	GCSTlog        = "gcs.tlog"
	SatAudit       = "sat-audit.jsonl"
	ScenarioLog    = "scenario.log"
	ReplayCSV      = "replay.csv"
	TegrastatsCSV  = "tegrastats.csv"
	JtopCSV        = "jtop.csv"
	AttachmentsDir = "attachments"
)

var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// CheckName refuses an id that could not be a file's name everywhere. What
// says which id it is, as in "run id".
func CheckName(what, name string) error {
	if !plainName.MatchString(name) {
		return exit.Errorf(exit.Usage, "%s %.120q is not usable as a folder name: use up to 100 letters, digits, '.', '_' and '-', starting with a letter or digit", what, name)
	}
	return nil
}

// RunDir is the folder of a run, which is always directly inside resultsDir.
func RunDir(resultsDir, runID string) (string, error) {
	if err := CheckName("run id", runID); err != nil {
		return "", err
	}
	return filepath.Join(resultsDir, "run-"+runID), nil
}

// Beside names a folder next to a run's: for run-42 and "regress", it is regress-42.
func Beside(runDir, kind string) string {
	runDir = filepath.Clean(runDir)
	return filepath.Join(filepath.Dir(runDir), kind+"-"+strings.TrimPrefix(filepath.Base(runDir), "run-"))
}

// CheckOutside refuses an --out folder that lies in one of the runs' folders, which are sealed.
func CheckOutside(out string, runDirs []string) error {
	for _, dir := range runDirs {
		if disk.Inside(out, dir) {
			return exit.Errorf(exit.Usage, "--out is inside %s, which would then not match its manifest\n  give --out a folder beside it", dir)
		}
	}
	return nil
}

// StackDir holds <service>.log for a run's nth stack, counted from 1.
func StackDir(n int) string {
	dir := path.Dir(HostSamplesFile)
	if n > 1 {
		return path.Join(dir, strconv.Itoa(n))
	}
	return dir
}

// Dir is the folder of a line's evidence.
func (p Planned) Dir() string {
	cell := p.Adapter + "-" + p.Strategy
	if p.Repeat > 0 {
		cell += "-r" + strconv.Itoa(p.Repeat)
	}
	return EvidenceDir + "/" + FileName(p.TestID) + "/" + FileName(cell)
}

// FileName turns any text into one harmless path element. A name that had to
// change gets a hash of the original, so that two names never become one.
func FileName(text string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, text)
	name = strings.TrimLeft(name, ".-")
	const longest = 120
	if name == text && name != "" && len(name) <= longest {
		return name
	}
	ext := path.Ext(name)
	if len(ext) > 10 {
		ext = ""
	}
	stem := strings.TrimSuffix(name, ext)
	stem = strings.ToValidUTF8(stem[:min(len(stem), longest-20)], "")
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s_%x%s", stem, sum[:4], ext)
}
