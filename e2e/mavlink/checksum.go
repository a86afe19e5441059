package mavlink

import "encoding/binary"

// crcTables[k][b] is the effect of byte b followed by k zero bytes. Taking
// eight bytes a step is what lets a long log be verified at the speed of a disk.
var crcTables = func() (t [8][256]uint16) {
	for b := range t[0] {
		crc := uint16(b)
		for range 8 {
			crc = crc>>1 ^ 0x8408*(crc&1)
		}
		t[0][b] = crc
	}
	for k := 1; k < len(t); k++ {
		for b, crc := range t[k-1] {
			t[k][b] = crc>>8 ^ t[0][byte(crc)]
		}
	}
	return t
}()

func crcByte(crc uint16, b byte) uint16 { return crc>>8 ^ crcTables[0][byte(crc)^b] }

// crc is CRC-16/MCRF4XX.
func crc(b []byte) uint16 {
	sum, t := uint16(0xFFFF), &crcTables
	for ; len(b) >= 8; b = b[8:] {
		sum = t[7][b[0]^byte(sum)] ^ t[6][b[1]^byte(sum>>8)] ^ t[5][b[2]] ^ t[4][b[3]] ^
			t[3][b[4]] ^ t[2][b[5]] ^ t[1][b[6]] ^ t[0][b[7]]
	}
	for _, c := range b {
		sum = crcByte(sum, c)
	}
	return sum
}

// checksumFits verifies the checksum, whose last input is a byte derived from
// the message's definition. For a message outside the dialect any value of
// that byte is allowed, which still catches 255 of 256 damaged frames.
func (f Frame) checksumFits() bool {
	end := f.payloadEnd()
	sum, want := crc(f[1:end]), binary.LittleEndian.Uint16(f[end:])
	if d := definitionOf(f.ID()); d != nil {
		return crcByte(sum, d.codec().CRCExtra()) == want
	}
	for extra := range 256 {
		if crcByte(sum, byte(extra)) == want {
			return true
		}
	}
	return false
}

func (f Frame) setChecksum(extra byte) {
	end := f.payloadEnd()
	binary.LittleEndian.PutUint16(f[end:], crcByte(crc(f[1:end]), extra))
}
