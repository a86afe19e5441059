package mavlink_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"golang.org/x/text/encoding/unicode"

	"tierloop/e2e/mavlink"
	"tierloop/internal/test/recording"
)

const keyHex = "0102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f20"

func testKey() mavlink.Key {
	raw, _ := hex.DecodeString(keyHex)
	return mavlink.Key(raw)
}

func TestSignaturesAgreeWithPymavlink(t *testing.T) {
	for _, name := range []string{"signing_sut_link", "signing_observer_link"} {
		r := recording.Load(t, name)
		signed, valid := 0, 0
		for _, e := range r.Events {
			if e.Frame.Signed() {
				signed++
			}
			if e.Frame.SignedWith(testKey()) {
				valid++
			}
		}
		if signed != r.Signed || valid != r.ValidSignatures || valid == 0 {
			t.Errorf("%s: %d signed and %d valid, want %d and %d", name, signed, valid, r.Signed, r.ValidSignatures)
		}
	}
}

func TestVerifier(t *testing.T) {
	key, other := testKey(), mavlink.Key{9}
	beat := func(key *mavlink.Key, linkID uint8) mavlink.Frame {
		return (&mavlink.Encoder{Source: mavlink.Companion, Key: key, LinkID: linkID}).Encode(&apm.MessageHeartbeat{})
	}
	v := mavlink.Verifier{Key: key}
	check := func(f mavlink.Frame, want error) {
		t.Helper()
		if err := v.Accept(f); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	first := beat(&key, 0)
	check(first, nil)
	check(first, mavlink.ErrReplayed)
	check(beat(nil, 0), mavlink.ErrUnsigned)
	check(beat(&other, 0), mavlink.ErrWrongKey)
	for linkID := range uint8(15) {
		check(beat(&key, 1+linkID), nil)
	}
	check(beat(&key, 16), mavlink.ErrTooManySenders)

	v = mavlink.Verifier{Key: key, Clock: mavlink.Timestamp(time.Now().Add(time.Hour))}
	check(beat(&key, 0), mavlink.ErrTooOld)
	follower := mavlink.Encoder{Key: &key}
	follower.Advance(v.Clock)
	check(follower.Encode(&apm.MessageHeartbeat{}), nil)
	check(follower.Encode(&apm.MessageHeartbeat{}), nil)
}

func TestTheKeyIsNeverShown(t *testing.T) {
	key := testKey()
	for _, signer := range []*mavlink.Key{nil, &key} {
		f := (&mavlink.Encoder{Key: signer}).Encode(&apm.MessageSetupSigning{TargetSystem: 1, TargetComponent: 1, SecretKey: key})
		redacted, err := mavlink.Parse(f.Redacted())
		if err != nil || bytes.Contains(redacted, key[1:5]) || !bytes.Contains(f, key[:]) {
			t.Fatalf("redacted % x: %v", []byte(redacted), err)
		}
		if m, _ := mavlink.As[*apm.MessageSetupSigning](redacted); m.SecretKey != [32]byte{} || m.TargetSystem != 1 || m.TargetComponent != 1 {
			t.Errorf("redacted to %+v", m)
		}
		if shown := fmt.Sprintf("%v %x %#v %d", f, key, key, &key); strings.Contains(shown, "2 3 4") || strings.Contains(shown, "020304") || strings.Contains(shown, "0x3") {
			t.Errorf("printed %s", shown)
		}
	}
}

func TestParseKeyTakesTheFileAsPeopleSaveIt(t *testing.T) {
	key := testKey()
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(keyHex + "\r\n")
	for name, file := range map[string]string{
		"bare":       keyHex,
		"comments":   "# TEST ONLY\n\n  " + keyHex + "\n# end",
		"windows":    "\xef\xbb\xbf# note\r\n" + strings.ToUpper(keyHex) + "\r\n",
		"powershell": utf16,
		"xxd -p":     keyHex[:60] + "\n" + keyHex[60:] + "\n",
		"raw":        string(key[:]),
	} {
		if got, err := mavlink.ParseKey([]byte(file)); err != nil || got != key {
			t.Errorf("%s: % x, %v", name, got[:], err)
		}
	}
	for _, start := range []string{"#", "\xff\xfe", "\n#"} {
		raw := []byte(start + strings.Repeat("\x90", 32-len(start)))
		if got, err := mavlink.ParseKey(raw); err != nil || got != mavlink.Key(raw) {
			t.Errorf("raw bytes that start with %q: %v", start, err)
		}
	}
}

func TestParseKeyRefusesWhatItWouldHaveToGuess(t *testing.T) {
	for file, want := range map[string]string{
		"":                             "has 0 hex digits",
		"# nothing here\n":             "has 0 hex digits",
		keyHex[:32]:                    "has 32 hex digits",
		keyHex[:31] + "\n":             "has 31 hex digits",
		keyHex + "\n" + keyHex:         "has 128 hex digits",
		"correct horse battery":        "21 bytes and not hex",
		"g" + keyHex[1:]:               "64 bytes and not hex",
		keyHex[:9] + "g" + keyHex[10:]: "64 bytes and not hex",
		strings.Repeat("0", 64):        "all zeros",
		strings.Repeat("#\n", 40000):   "over 64 KiB",
	} {
		_, err := mavlink.ParseKey([]byte(file))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "030405") || strings.Contains(err.Error(), "horse") {
			t.Errorf("%.40q: got %v, want %q", file, err, want)
		}
	}
}
