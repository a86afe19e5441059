package scan

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"tierloop/internal/test/testenv"
)

const (
	keyHex = "9f3be1c07a54d2688efb0d41a7c6f39e2b85d01c7f4a66e3b9d2081cfa5e73fe"
	token  = `Tr0ub4dor&"3/horse?>`
)

var key = testenv.Must(hex.DecodeString(keyHex))

func matcherOf(values ...string) *Matcher {
	var secrets []Secret
	for i, value := range values {
		secrets = append(secrets, Secret{Label: fmt.Sprint("secret ", i), Class: "credential", Value: []byte(value)})
	}
	return New(secrets)
}

// expect tries each text at every distance from a sampled position.
func expect(t *testing.T, secret string, found bool, texts ...string) {
	t.Helper()
	m := matcherOf(secret)
	for _, text := range texts {
		for before := range 33 {
			if _, hits := m.Redact(strings.Repeat(" ", before) + text); len(hits) > 0 != found {
				t.Errorf("%.30q in %q after %d bytes: got %v, want found %v", secret, text, before, hits, found)
				break
			}
		}
	}
}

func encodings(data []byte) []string {
	texts := []string{string(data), hex.EncodeToString(data), strings.ToUpper(hex.EncodeToString(data))}
	for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, before := range []string{"", "\xff", "\xff\xff"} {
			text := alphabet.EncodeToString([]byte(before + string(data) + "\xff"))
			texts = append(texts, text, url.QueryEscape(text), hex.EncodeToString([]byte(text)))
		}
	}
	return texts
}

func TestKeys(t *testing.T) {
	for _, secret := range []string{keyHex, strings.ToUpper(keyHex), string(key)} {
		expect(t, secret, true, encodings(key)...)
		expect(t, secret, true, fmt.Sprintf("%d", key), fmt.Sprintf("% X", key), fmt.Sprintf("%#v", key), fmt.Sprintf("%q", key), string(testenv.Must(json.Marshal(string(key)))), string(testenv.Must(json.Marshal([32]byte(key)))),
			`b'\x9f;\xe1\xc0zT\xd2h\x8e\xfb\rA\xa7\xc6\xf3\x9e+\x85\xd0\x1c\x7fJf\xe3\xb9\xd2\x08\x1c\xfa^s\xfe'`)
		expect(t, secret, false, keyHex[:31], string(key[:15]), "")
	}
	expect(t, keyHex, true, encodings([]byte(keyHex))...)
	expect(t, keyHex, true, encodings([]byte(strings.ToUpper(keyHex)))...)
	for _, text := range encodings(key) {
		for at := range len(text) {
			expect(t, keyHex, true, text[:at]+"\r\n"+text[at:])
		}
	}
	padded := strings.Repeat("00", 20) + keyHex[:24]
	expect(t, padded, false, string(make([]byte, 100)), strings.Repeat("0", 100), strings.Repeat("A", 100))
	expect(t, padded, true, padded)
}

func TestText(t *testing.T) {
	expect(t, token, true, encodings([]byte(token))...)
	expect(t, token, true, strings.ToUpper(token), strings.ToLower(token), string(testenv.Must(json.Marshal(token))), url.QueryEscape(token),
		`Tr0ub4dor&\"3/horse?>`, `Tr0ub4dor&""3/horse?>`, `Tr0ub4dor&amp;&#34;3/horse?&gt;`)
	expect(t, token, true, strings.Join(strings.Split(token, ""), "\x00"))
	expect(t, keyHex, true, strings.Join(strings.Split(keyHex, ""), "\x00"))
	expect(t, token, false, token[1:], token[:len(token)-1], strings.Replace(token, "4", "5", 1))
	expect(t, "Pässwörd 1", true, "PÄSSWÖRD 1", `p\u00e4ssw\u00f6rd 1`, "P%C3%A4ssw%C3%B6rd%201")
	expect(t, "hunter", true, append(encodings([]byte("hunter")), "HUNTER")...)
	expect(t, "a-b-c-d-e", false, "a\rb\rc\rd\re") // differs in the case bit alone
}

func TestAddresses(t *testing.T) {
	expect(t, "192.0.2.7", true, "192.0.2.7", "to 192.0.2.7:80.", "::ffff:192.0.2.7", "::FFFF:C000:207", base64.StdEncoding.EncodeToString([]byte("x192.0.2.7")))
	expect(t, "192.0.2.7", false, "192.0.2.71", "1192.0.2.7")
	spellings := []string{"2001:db8::a1:7", "2001:0DB8:0000:0000:0000:0000:00A1:0007", "2001:db8:0:0:0:0:a1:7"}
	for _, secret := range spellings {
		expect(t, secret, true, spellings...)
		expect(t, secret, false, "2001:db8::a1:7f", "2001:db8::a1:8")
	}
}

func TestUUIDs(t *testing.T) {
	spellings := []string{"3f2b8c1e-7d4a-4e9b-a6c5-0d1e2f3a4b5c", "3F2B8C1E7D4A4E9BA6C50D1E2F3A4B5C"}
	for _, secret := range spellings {
		expect(t, secret, true, append(encodings([]byte(spellings[0])), spellings...)...)
		expect(t, secret, false, "3f2b8c1e-7d4a-4e9b-0000-000000000000")
	}
}

func TestJWS(t *testing.T) {
	encode := base64.RawURLEncoding.EncodeToString
	const claims = `{"iss":"https://issuer.example/tenant","sub":"drone-7"}`
	header := encode([]byte(`{"alg":"HS256","typ":"JWT","kid":"the-same-for-every-token"}`))
	jws := header + "." + encode([]byte(claims)) + "." + encode(key)
	expect(t, jws, true, append(encodings([]byte(jws)), encode([]byte(claims)), claims, encode(key), keyHex)...)
	expect(t, jws, false, header+"."+encode([]byte(strings.Replace(claims, "7", "8", 1)))+"."+encode([]byte(token)))
}

func TestPrivateKeys(t *testing.T) {
	rsaKey, ecKey, edKey := testenv.Must(rsa.GenerateKey(cryptorand.Reader, 1024)), testenv.Must(ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader)), ed25519.NewKeyFromSeed(key)
	text := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	for _, c := range []struct {
		kind         string
		der, number  []byte
		private, pub any
	}{
		{"RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey), rsaKey.D.Bytes(), rsaKey, rsaKey.Public()},
		{"EC PRIVATE KEY", testenv.Must(x509.MarshalECPrivateKey(ecKey)), testenv.Must(ecKey.Bytes()), ecKey, ecKey.Public()},
		{"PRIVATE KEY", testenv.Must(x509.MarshalPKCS8PrivateKey(edKey)), key, edKey, edKey.Public()},
	} {
		secret := text(c.kind, c.der)
		expect(t, secret, true, secret, string(testenv.Must(json.Marshal(secret))), string(c.der), base64.StdEncoding.EncodeToString([]byte(secret)),
			base64.RawURLEncoding.EncodeToString(c.number), text("PRIVATE KEY", testenv.Must(x509.MarshalPKCS8PrivateKey(c.private))))
		other := text(c.kind, testenv.Must(x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, 32)))))
		expect(t, secret, false, text("PUBLIC KEY", testenv.Must(x509.MarshalPKIXPublicKey(c.pub))), other, base64.StdEncoding.EncodeToString([]byte(other)))
	}
}

func TestRedactLeavesTheRest(t *testing.T) {
	got, hits := matcherOf(keyHex, token).Redact("a " + keyHex + " b " + token + keyHex[:50] + " c")
	if got != "a [redacted] b [redacted][redacted] c" || len(hits) != 3 || hits[0].Partial || hits[1].Label != "secret 1" || !hits[2].Partial {
		t.Errorf("got %q, %+v", got, hits)
	}
}

// agreesWithContains checks the filters against a search that skips nothing.
func agreesWithContains(t *testing.T, m *Matcher, data []byte) {
	got := make([]bool, len(m.patterns))
	m.searchPatterns(window{data, true, true}, make([]bool, len(m.patterns)), func(s span) { got[s.id] = true })
	lower := slices.Clone(data)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	for _, p := range m.patterns {
		haystack, surely, maybe := data, false, false
		if p.anyCase {
			haystack = lower
		}
		for at := range len(p.text) - p.need + 1 {
			if part := p.text[at : at+p.need]; bytes.Contains(haystack, part) {
				maybe, surely = true, surely || p.notNext == "" && (p.need == len(p.text) || varied(part))
			}
		}
		if surely && !got[p.id] || got[p.id] && !maybe {
			t.Fatalf("%s %q in %q: found %v", p.Encoding, p.text, data, got[p.id])
		}
	}
}

func TestSamplingMissesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	noise := func(n int) []byte {
		data := make([]byte, n)
		for i := range data {
			data[i] = byte('!' + random.IntN(94))
		}
		return data
	}
	for range 60 {
		m := matcherOf(string(noise(MinLength+random.IntN(60))), "\x00"+string(noise(MinLength+random.IntN(60))))
		for range 20 {
			p := m.patterns[random.IntN(len(m.patterns))]
			length := p.need - random.IntN(2)
			at := random.IntN(len(p.text) - length + 1)
			agreesWithContains(t, m, slices.Concat(noise(random.IntN(40)), p.text[at:at+length], noise(random.IntN(3))))
		}
	}
}

func FuzzSearch(f *testing.F) {
	for _, secret := range []string{keyHex, token, "192.0.2.7", "::1:2:3", "e30.e30.AAAAAAAAAA"} {
		f.Add(secret, "x"+secret)
	}
	f.Fuzz(func(t *testing.T, secret, text string) {
		if len(secret) >= MinLength && len(secret) < 200 {
			agreesWithContains(t, matcherOf(secret), []byte(text))
		}
	})
}
