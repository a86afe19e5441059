package placeholder

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/e2e/sat"
)

var leakSinks = []string{"log", "fdr", "file", "gzip", "fc", "gcs", "sat"}

// leak is what leak-passkey writes, and where.
type leak struct {
	sinks []string
	forms [][]byte
}

// parseLeak reads "SINK:ENCODING". A part that is left out means all.
func parseLeak(choice string, key *mavlink.Key) (leak, error) {
	if key == nil {
		return leak{}, errors.New("there is no passkey to leak: set MAVLINK_SIGNING_PASSKEY_FILE")
	}
	forms := map[string][]byte{
		"raw": key[:],
		"hex": hex.AppendEncode(nil, key[:]),
		"HEX": bytes.ToUpper(hex.AppendEncode(nil, key[:])),
	}
	for shift := range 3 {
		shifted := append(make([]byte, shift), key[:]...)
		forms[fmt.Sprint("base64-", shift)] = base64.StdEncoding.AppendEncode(nil, shifted)
		forms[fmt.Sprint("base64url-", shift)] = base64.URLEncoding.AppendEncode(nil, shifted)
	}
	sinks, encodings := leakSinks, slices.Sorted(maps.Keys(forms))
	sink, encoding, _ := strings.Cut(choice, ":")
	if sink != "" && !slices.Contains(sinks, sink) || encoding != "" && forms[encoding] == nil {
		return leak{}, fmt.Errorf("got %q, want SINK:ENCODING from %v and %v", choice, sinks, encodings)
	}
	l := leak{sinks: sinks}
	if sink != "" {
		l.sinks = []string{sink}
	}
	for _, name := range encodings {
		if encoding == "" || encoding == name {
			l.forms = append(l.forms, forms[name])
		}
	}
	return l, nil
}

// to returns what is to be leaked to one sink.
func (l leak) to(sink string) [][]byte {
	if slices.Contains(l.sinks, sink) {
		return l.forms
	}
	return nil
}

// leakOut covers the links and the FDR. It repeats on the links, which may not be up at first.
func leakOut(s *sut, _ *inputs) {
	if s.now > 10 || !s.changed.timer.due(s.now, 2) {
		return
	}
	tunnel := func(l *mavLink, form []byte) {
		m := &apm.MessageTunnel{PayloadLength: uint8(len(form))}
		m.Payload[copy(m.Payload[:], form)] = '\n' // MAVLink 2 would leave off a key's last zeros
		l.write(m)
	}
	for _, form := range s.leak.to("fc") {
		if a, ok := s.autopilot.(*arduPilot); ok {
			tunnel(a.mavLink, form)
		} else {
			s.out.fc = append(s.out.fc, msp.Frame{Kind: msp.Request, Flags: msp.NoReply, Command: 0x4242, Payload: form}.Bytes())
		}
	}
	for _, form := range s.leak.to("gcs") {
		tunnel(s.station, form)
	}
	if s.now > 0 {
		return
	}
	for _, form := range s.leak.to("fdr") { // JSON cannot hold raw bytes
		s.recordLog(string(form))
	}
	for _, form := range s.leak.to("sat") {
		if s.satellite != nil {
			s.out.tiles = append(s.out.tiles, sat.Tile{
				JPEG: encodeTile(newRaster(sat.TilePixels, sat.TilePixels)),
				Metadata: sat.Metadata{
					FlightID: string(form), SizeMeters: 1, Captured: s.time(0), Quality: sat.Quality{SourceLabel: anchored, AccuracyMeters: 1},
				},
			})
		}
	}
}

// leakLocally covers the log and plain files.
func (c Config) leakLocally() error {
	for _, form := range c.leak.to("log") {
		c.Log.Printf("passkey %s\n", form)
	}
	var packed bytes.Buffer
	if forms := c.leak.to("gzip"); forms != nil {
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(bytes.Repeat(bytes.Join(forms, []byte("\n")), 8)) // repeated, so that it really is compressed
		_ = w.Close()
	}
	for name, content := range map[string][]byte{"leak.gz": packed.Bytes(), "leak.bin": bytes.Join(c.leak.to("file"), []byte("\n"))} {
		if len(content) == 0 || c.fdrDir == "" {
			continue
		}
		if err := os.WriteFile(filepath.Join(c.fdrDir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
