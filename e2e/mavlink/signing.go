package mavlink

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
)

const (
	digestSize    = 6
	timestampTick = 10 * time.Microsecond
	maxStreams    = 16
	maxLag        = uint64(time.Minute / timestampTick)
)

var signingEpoch = time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC)

// Timestamp converts a time to the signing clock: 10 µs ticks since 2015.
func Timestamp(t time.Time) uint64 { return uint64(max(t.Sub(signingEpoch), 0) / timestampTick) }

// Signed reports whether the frame carries a signature, right or wrong.
func (f Frame) Signed() bool { return f[0] == magicV2 && f[2]&flagSigned != 0 }

// SignedWith reports whether the frame carries key's signature.
func (f Frame) SignedWith(key Key) bool {
	end := len(f) - digestSize
	return f.Signed() && subtle.ConstantTimeCompare(digest(key, f[:end]), f[end:]) == 1
}

// Signature returns the link id and timestamp of a signed frame, else zeros.
func (f Frame) Signature() (linkID uint8, timestamp uint64) {
	if !f.Signed() {
		return 0, 0
	}
	s := f[len(f)-signatureSize:]
	return s[0], binary.LittleEndian.Uint64(s[1:]) & (1<<48 - 1)
}

func (f Frame) sign(key Key, linkID uint8, timestamp uint64) Frame {
	f = binary.LittleEndian.AppendUint64(append(f, linkID), timestamp)
	f = f[:len(f)-2] // the timestamp has 48 bits
	return append(f, digest(key, f)...)
}

func digest(key Key, signed []byte) []byte {
	sum := sha256.Sum256(append(key[:], signed...))
	return sum[:digestSize]
}

// Redacted returns f, or for SETUP_SIGNING a copy with the key set to zeros.
// Whatever stores or shows frames goes through it.
func (f Frame) Redacted() Frame {
	const keyOffset = 10 // after the timestamp and the target
	if f.ID() != (*ardupilotmega.MessageSetupSigning)(nil).GetID() || len(f.Payload()) <= keyOffset {
		return f
	}
	f = slices.Clone(f)
	clear(f.Payload()[keyOffset:])
	f.setChecksum(definitionOf(f.ID()).codec().CRCExtra())
	return f
}

// Why a Verifier refuses a frame.
var (
	ErrUnsigned       = errors.New("the frame is not signed")
	ErrWrongKey       = errors.New("the frame is signed with another key")
	ErrReplayed       = errors.New("the signature is no newer than the sender's last")
	ErrTooOld         = errors.New("a new sender's signature is more than a minute old")
	ErrTooManySenders = errors.New("16 senders and link ids are already in use")
)

// Verifier accepts signed frames by the rules that an autopilot applies. It is
// not safe for concurrent use.
type Verifier struct {
	Key   Key
	Clock uint64 // the receiver's signing clock; accepted frames advance it

	newest map[stream]uint64
}

type stream struct {
	source Address
	linkID uint8
}

// Accept returns nil for a frame that is signed with the key and not a replay.
func (v *Verifier) Accept(f Frame) error {
	linkID, timestamp := f.Signature()
	from := stream{f.Source(), linkID}
	last, known := v.newest[from]
	switch {
	case !f.Signed():
		return ErrUnsigned
	case !f.SignedWith(v.Key):
		return ErrWrongKey
	case known && timestamp <= last:
		return ErrReplayed
	case !known && len(v.newest) == maxStreams:
		return ErrTooManySenders
	case !known && timestamp+maxLag < v.Clock:
		return ErrTooOld
	}
	if v.newest == nil {
		v.newest = map[stream]uint64{}
	}
	v.newest[from], v.Clock = timestamp, max(v.Clock, timestamp)
	return nil
}
