package link

import (
	"io"
	"iter"

	"tierloop/e2e/tlog"
)

// WriteTlog writes MAVLink records as a tlog until they end. A tlog cannot mark
// a frame, so it holds the link as the SUT saw it, plus injected frames: noise,
// and frames that never reached the SUT, are left out. Signing keys are blanked.
func WriteTlog(w io.Writer, records iter.Seq2[Record, error]) error {
	out := tlog.NewWriter(w)
	for r, err := range records {
		if err != nil {
			return err
		}
		if r.Noise || r.Direction == ToSUT && r.Origin == Dropped {
			continue
		}
		if err := out.Write(tlog.Record{Time: r.Time, Frame: r.Bytes}); err != nil {
			return err
		}
	}
	return nil
}
