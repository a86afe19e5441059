package canary

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"net/netip"

	"tierloop/e2e/mavlink"
	"tierloop/internal/evidence/scan"
)

// forms are the shapes of canary. The addresses are from the ranges kept for
// documentation, so that a SUT which dials one reaches nobody.
var forms = map[string]struct {
	class string
	make  func() string
}{
	"token": {credential, rand.Text},
	"jws": {credential, func() string {
		encode := base64.RawURLEncoding.EncodeToString
		return encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q}`, rand.Text())) + "." + encode(random(32))
	}},
	"private_key": {credential, func() string {
		der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(random(ed25519.SeedSize))) // a supported type
		return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	}},
	"uuid": {identifier, func() string {
		b := random(16)
		b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}},
	"ipv4": {address, func() string {
		b := random(2)
		return fmt.Sprintf("%s.%d", []string{"192.0.2", "198.51.100", "203.0.113"}[b[0]%3], 1+b[1]%254)
	}},
	"ipv6": {address, func() string {
		return netip.AddrFrom16([16]byte(append([]byte{0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0}, random(8)...))).String()
	}},
}

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // never fails
	return b
}

// passkeySecret registers the key as hex, which the scan also looks for as bytes.
func passkeySecret(label string, key mavlink.Key) scan.Secret {
	return scan.Secret{Label: label, Class: passkeyClass, Value: hex.AppendEncode(nil, key[:])}
}
