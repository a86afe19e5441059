package placeholder

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tierloop/e2e/mavlink"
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

// leakTo is the task that leaks over a link, at each connection.
func (l leak) leakTo(sink string, send func([]byte) error) task {
	return func(context.Context) error {
		for _, form := range l.to(sink) {
			if err := send(form); err != nil {
				return err
			}
		}
		return nil
	}
}

// leakLocally covers the sinks that are no link. JSON cannot hold raw bytes.
func (s *sut) leakLocally() error {
	for _, form := range s.leak.to("log") {
		fmt.Printf("passkey %s\n", form)
	}
	for _, form := range s.leak.to("fdr") {
		s.recorder.log(string(form))
	}
	for _, form := range s.leak.to("sat") {
		s.publisher.queue.put(sat.Metadata{FlightID: string(form), SizeMeters: 1, Quality: sat.Quality{SourceLabel: anchored, AccuracyMeters: 1}})
	}
	var packed bytes.Buffer
	if forms := s.leak.to("gzip"); forms != nil {
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(bytes.Repeat(bytes.Join(forms, []byte("\n")), 8)) // repeated, so that it really is compressed
		_ = w.Close()
	}
	for name, content := range map[string][]byte{"leak.gz": packed.Bytes(), "leak.bin": bytes.Join(s.leak.to("file"), []byte("\n"))} {
		if len(content) == 0 || s.fdrDir == "" {
			continue
		}
		if err := os.WriteFile(filepath.Join(s.fdrDir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
