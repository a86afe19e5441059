package scan

import (
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/netip"
	"strings"
)

// Each method here adds the patterns of a secret that has its shape, and
// reports whether it has.

const shortestKey = 16

func (e *expansion) hexKey(text string) bool {
	key, err := hex.DecodeString(text)
	if err != nil || len(key) < shortestKey {
		return false
	}
	e.key("", key)
	e.encoded("hex in ", []byte(strings.ToLower(text)), len(key))
	e.encoded("hex in ", []byte(strings.ToUpper(text)), len(key))
	e.encoded("hex in ", []byte(text), len(key))
	return true
}

// base64Key adds the bytes that a token may stand for.
func (e *expansion) base64Key(text string) {
	text = strings.NewReplacer("+", "-", "/", "_").Replace(strings.TrimRight(text, "="))
	if key, err := base64.RawURLEncoding.DecodeString(text); err == nil && len(key) >= shortestKey {
		e.add("decoded raw bytes", string(key), form{})
		e.add("decoded hex", hex.EncodeToString(key), form{anyCase: true})
	}
}

func (e *expansion) uuid(text string) bool {
	digits := strings.ReplaceAll(text, "-", "")
	id, err := hex.DecodeString(digits)
	if err != nil || len(id) != 16 {
		return false
	}
	e.hexKey(digits)
	e.text("UUID as ", fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]))
	e.text("", text)
	return true
}

// address counts only whole addresses: its neighbours share most of it.
func (e *expansion) address(text string) bool {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return false
	}
	address = address.Unmap().WithZone("")
	const decimal, hexadecimal = "0123456789", "0123456789abcdefABCDEF"
	if address.Is4() {
		b := address.As4()
		e.add("IPv4", address.String(), form{notNext: decimal})
		e.add("IPv6", fmt.Sprintf("::ffff:%x:%x", uint16(b[0])<<8|uint16(b[1]), uint16(b[2])<<8|uint16(b[3])), form{anyCase: true, notNext: hexadecimal})
	} else {
		groups := strings.Split(address.StringExpanded(), ":")
		for i, group := range groups {
			groups[i] = strings.TrimLeft(group[:3], "0") + group[3:]
		}
		for _, spelling := range []string{address.String(), address.StringExpanded(), strings.Join(groups, ":"), text} {
			e.add("IPv6", spelling, form{anyCase: true, notNext: hexadecimal})
		}
		// One that is mostly zeros would make the search stop at every zero in a file.
		if raw := string(address.AsSlice()); !strings.Contains(raw, string(make([]byte, 8))) {
			e.add("raw bytes", raw, form{})
		}
	}
	e.encoded("", []byte(address.String()), 0)
	return true
}

// jws leaves out the header, which a token shares with every other.
func (e *expansion) jws(text string) bool {
	parts := strings.Split(text, ".")
	if len(parts) != 3 {
		return false
	}
	var decoded [3][]byte
	for i, part := range parts {
		var err error
		if decoded[i], err = base64.RawURLEncoding.DecodeString(strings.TrimRight(part, "=")); err != nil {
			return false
		}
	}
	if !json.Valid(decoded[0]) {
		return false
	}
	if len(decoded[2]) >= MinLength {
		e.key("JWS signature as ", decoded[2])
		e.text("JWS signature as ", parts[2])
	}
	// Payloads of one issuer start alike, so only a whole one counts, and none that is trivial.
	if len(decoded[1]) >= 2*MinLength {
		e.add("JWS payload", parts[1], form{anyCase: true})
		e.add("JWS payload, decoded", string(decoded[1]), form{anyCase: true})
		e.encoded("JWS payload as ", decoded[1], 0)
		e.encoded("JWS payload in ", []byte(parts[1]), 0)
	}
	e.add("plain text", text, form{anyCase: true})
	return true
}

// privateKeys adds the private numbers of PEM keys. Those are found in PEM at
// any line width, in DER and in a JWK, and not in the matching certificate.
func (e *expansion) privateKeys(text []byte) bool {
	const part = "private key as "
	found := false
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if !strings.Contains(block.Type, "PRIVATE KEY") || len(block.Bytes) < 2*shortestKey {
			continue
		}
		found = true
		numbers := privateNumbers(block.Bytes)
		if numbers == nil {
			// OpenSSH's and encrypted keys start with a header that all of them share.
			numbers = [][]byte{block.Bytes[len(block.Bytes)/2:]}
		}
		for _, number := range numbers {
			e.key(part, number)
		}
		// The text of the file, encoded once more, as in a Kubernetes secret.
		body := pem.EncodeToMemory(block)
		e.encoded(part+"PEM in ", body[len(body)/4:len(body)*3/4], 0)
	}
	return found
}

func privateNumbers(der []byte) [][]byte {
	key, err := x509.ParsePKCS8PrivateKey(der)
	if err != nil {
		key, err = x509.ParsePKCS1PrivateKey(der)
	}
	if err != nil {
		key, err = x509.ParseECPrivateKey(der)
	}
	if err != nil {
		return nil
	}
	switch key := key.(type) {
	case *rsa.PrivateKey:
		return [][]byte{key.D.Bytes(), key.Primes[0].Bytes(), key.Primes[1].Bytes()}
	case *ecdsa.PrivateKey:
		if scalar, err := key.Bytes(); err == nil {
			return [][]byte{scalar}
		}
	case ed25519.PrivateKey:
		return [][]byte{key.Seed()}
	case *ecdh.PrivateKey:
		return [][]byte{key.Bytes()}
	}
	return nil
}
