package results

import (
	"encoding/json"
	"fmt"
	"time"
)

// FormatVersion numbers the layout of a run's folder and the meaning of its
// files. A new field does not change it.
const FormatVersion = 1

// UnknownVersion is the error for a file of another format version.
func UnknownVersion(version int) error {
	return fmt.Errorf("format version is %d, and this tierloop reads version %d: use the tierloop that wrote it", version, FormatVersion)
}

// State is how far a run got.
type State string

// The states. Only Complete can give exit code 0.
const (
	Running     State = "running"     // or killed, and nothing has finished its folder
	Complete    State = "complete"    // every planned line was attempted
	Interrupted State = "interrupted" // by a signal
	Stopped     State = "stopped"     // by -x, at its first failure
	Aborted     State = "aborted"     // by a fault of the environment: see Run.Problems
	Abandoned   State = "abandoned"   // its process died; another one finished the folder
)

// Run is run.json: the facts that hold for all rows.
type Run struct {
	FormatVersion int    `json:"format_version"`
	ID            string `json:"run_id"`
	State         State  `json:"state"`
	// Problems are faults of the run as a whole, such as a full disk. Any of
	// them keeps the exit code from being 0.
	Problems []string `json:"problems,omitempty"`

	Tier      Tier      `json:"tier"`
	BuildKind string    `json:"build_kind"`
	Shard     Shard     `json:"shard,omitzero"`
	StartedAt time.Time `json:"started_at_utc"`
	EndedAt   time.Time `json:"ended_at_utc,omitzero"`

	Settings json.RawMessage   `json:"settings,omitempty"` // the configuration, without secrets
	Versions map[string]string `json:"versions,omitempty"` // tierloop, the engine, each firmware
	Images   map[string]string `json:"images,omitempty"`   // service to image id
	// Real tells, for each part in use ("sut", "ardupilot", "inav", "flight",
	// "tile_cache", "bench"), the real thing from a stand-in.
	Real map[string]bool `json:"real,omitempty"`
	// CellsConfirmed tells, by Cell.String, whether the SUT itself named the
	// strategy that it was asked to run.
	CellsConfirmed map[string]bool `json:"cells_confirmed,omitempty"`
	FDRCap         string          `json:"fdr_cap,omitempty"` // "quota" or "sampled"
	// FileRoute is how files reached e2e-runner on Tier-1: "socket", or "attach" and the reason.
	FileRoute string           `json:"file_route,omitempty"`
	Bench     json.RawMessage  `json:"bench,omitempty"` // facts about the Tier-2 board
	TimingsMS map[string]int64 `json:"timings_ms,omitempty"`
	Scan      *Scan            `json:"secret_scan,omitempty"` // nil: not scanned
	// Unquoted names the entries of a row's folder in which canary.allow permits a secret. No report copies from them.
	Unquoted []string `json:"unquoted,omitempty"`

	// RequireVerified makes every requirement that is not deferred a part of the verdict.
	RequireVerified bool `json:"require_verified,omitempty"`
	// OtherTier has another run's rows for lines that this run's tier skips. They count for coverage alone.
	OtherTier []Row `json:"other_tier,omitempty"`

	Shards []Run `json:"shards,omitempty"` // the runs that were merged into this one
}

// Faults lists what is wrong with the run itself, apart from its rows.
func (r Run) Faults() []string {
	var faults []string
	switch r.State {
	case Complete:
	case Running:
		faults = append(faults, "the run is incomplete: it is still going, or it was killed")
	case Stopped:
		faults = append(faults, "the run is incomplete: -x stopped it at its first failure")
	case Abandoned:
		faults = append(faults, "the run is incomplete: tierloop was killed")
	default:
		faults = append(faults, "the run is incomplete: it was "+string(r.State))
	}
	faults = append(faults, r.Problems...)
	if r.Scan != nil {
		for _, finding := range r.Scan.Findings {
			faults = append(faults, "secret found: "+finding)
		}
		if r.Scan.Outcome == ScanIncomplete {
			faults = append(faults, "the folder may hold secrets: do not publish it")
		}
	}
	return faults
}

// Shard is part Index (from 1) of Count. The zero value is a whole run.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// ScanOutcome is what the search for secrets in a run's folder came to.
type ScanOutcome string

// The outcomes. A folder is safe to publish after Clean and Quarantined.
const (
	ScanClean       ScanOutcome = "clean"
	ScanQuarantined ScanOutcome = "quarantined" // secrets were found, and none is left in the folder
	ScanIncomplete  ScanOutcome = "incomplete"  // something could not be read, or not be removed
)

// Scan records the search for secrets.
type Scan struct {
	Outcome  ScanOutcome `json:"outcome"`
	Findings []string    `json:"findings,omitempty"` // which secret and where; never its value
}

// Status is how far the traceability matrix says that the suite can cover a requirement.
type Status string

// The statuses.
const (
	Covered  Status = "covered"
	Partial  Status = "partial"  // at best in part, whatever the rows say
	Deferred Status = "deferred" // not at all
)

// Requirement is an entry of the traceability matrix.
type Requirement struct {
	ID         string `json:"id"`
	Text       string `json:"text"`
	Status     Status `json:"status"`
	Mitigation string `json:"mitigation,omitempty"`
	// RealPictures says that it is about matching a real camera's pictures, which rendered frames cannot verify.
	RealPictures bool `json:"real_pictures,omitempty"`
}

// Plan is what a run set out to do.
type Plan struct {
	Tier      Tier   `json:"tier"`
	BuildKind string `json:"build_kind"`
	Shard     Shard  `json:"shard,omitzero"`

	Lines []Planned `json:"lines"` // this shard's, by Index
	// Total and Digest describe the plan before sharding, so that a merge can
	// tell that its shards belong together and that none of their lines is missing.
	Total        int           `json:"total"`
	Digest       string        `json:"digest"`
	Requirements []Requirement `json:"requirements"`
	// Traced counts, for each requirement, the pairs of scenario and cell that
	// trace to it, before -k and sharding. Fewer in the rows is partial coverage.
	Traced map[string]int `json:"traced,omitempty"`
}
