package compare

import (
	"strconv"

	"tierloop/internal/evidence/results"
)

// scope is the contract for one kind of evidence.
type scope struct {
	name      string
	perRow    bool     // its files are in each row's folder, not in the run's
	files     []string // where its records come from
	consults  string   // another file that read depends on
	record    string   // what one is, for messages
	read      func(file string, s *side, visit func(record) error) error
	canonical bool // read gives that form itself
	numbering numbering
	volatile  []string // field names, stripped at every depth
}

// record is a JSON object and its sort key. One without a key is passed over.
type record struct {
	key  string
	json []byte
}

var scopes = []scope{
	{
		name: "report", files: []string{results.CSVFile}, record: "row", read: readReport, numbering: every,
		volatile: []string{"started_at_utc", "execution_time_ms", "evidence_paths"},
	},
	{
		name: "fdr", perRow: true, files: []string{results.FDRDir}, consults: results.ReplayCSV,
		record: "record with a frame (sut.fdr.frame_field)", read: readFDR, canonical: true, numbering: firstOnly,
		volatile: []string{"ts", "run_id", "flight_id", "emitted_at", "captured_at", "received_at", "capture_utc", "monotonic_ns", "latency_ms"},
	},
	{
		name: "sat-audit", perRow: true, files: []string{results.SatAudit}, record: "published tile", read: readAudit, numbering: every,
		volatile: []string{"received_at", "capture_utc", "tile_id", "batch_id", "flight_id"},
	},
	{
		name: "fc-output", perRow: true, files: []string{results.FCTlog, results.FCMSPLog}, record: "position", read: readPositions, numbering: distinct,
	},
}

// Scopes names what can be compared.
func Scopes() []string {
	var names []string
	for _, s := range scopes {
		names = append(names, s.name)
	}
	return names
}

// numbering says what becomes of records that share a key.
type numbering int

const (
	firstOnly numbering = iota // the rest are passed over
	every                      // the rest are #2, #3 and so on
	distinct                   // each is numbered, unless it repeats the one before
)

type numberer struct {
	numbering
	seen map[string]series
}

type series struct {
	count int
	last  string
}

// next returns a record's full key, and whether the record counts.
func (n numberer) next(key string, canonical []byte) (string, bool) {
	if n.numbering == firstOnly {
		return key, true // there are too many to remember: sorting brings them together
	}
	s := n.seen[key]
	if n.numbering == distinct {
		if s.last == string(canonical) {
			return "", false
		}
		s.last = string(canonical)
	}
	s.count++
	n.seen[key] = s
	if n.numbering == every && s.count == 1 {
		return key, true
	}
	return key + " #" + strconv.Itoa(s.count), true
}
