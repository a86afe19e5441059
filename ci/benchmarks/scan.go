package main

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"tierloop/internal/evidence/canary"
	"tierloop/internal/evidence/scan"
)

func benchScan(b *B) {
	random := rand.NewChaCha8([32]byte{})
	secrets := scanSecrets(random)
	secretFile, patternFile := filepath.Join(b.Dir, "secrets"), filepath.Join(b.Dir, "patterns")
	check(os.WriteFile(secretFile, []byte(strings.Join(secrets, "\n")), 0o600))
	patterns := writeRipgrepPatterns(secretFile, patternFile)

	for _, size := range []int{1_000_000, b.Size(1_000_000_000)} {
		dir := filepath.Join(b.Dir, fmt.Sprint(size))
		check(os.Mkdir(dir, 0o755))
		const files = 16 // ripgrep gives each file to one core
		for i := range files {
			writeEvidence(filepath.Join(dir, fmt.Sprint(i)), size/files, i%4 == 3, random)
		}
		// Both must find the one leak, at the very end of a file, and nothing else.
		leaky, err := os.OpenFile(filepath.Join(dir, "0"), os.O_APPEND|os.O_WRONLY, 0)
		check(err)
		fmt.Fprintln(leaky, base64.StdEncoding.EncodeToString([]byte("x"+secrets[len(secrets)-1])))
		check(leaky.Close())
		timed := func(code, lines int, name string, args ...string) Cost {
			var out bytes.Buffer
			cmd := exec.Command(name, args...)
			cmd.Stdout = &out
			cost := Exec(cmd, code)
			if bytes.Count(out.Bytes(), []byte("\n")) != lines {
				check(fmt.Errorf("%s printed:\n%s", name, &out))
			}
			return cost
		}
		peak := 0.0
		times := b.Alternate(
			func() time.Duration {
				cost := timed(1, 2, b.Binary, "scan", dir, "--secret-file", secretFile)
				peak = max(peak, cost.PeakMB)
				return cost.Wall
			},
			func() time.Duration {
				// With its default limits ripgrep gives up its DFA, and is many times slower.
				return timed(0, 1, "rg", "--no-config", "-uuu", "--text", "--no-unicode", "--encoding=none", "--files-with-matches",
					"--dfa-size-limit=2G", "--regex-size-limit=2G", "-f", patternFile, dir).Wall
			})
		work := fmt.Sprintf("Scan %d MB for %d secrets (%d patterns)", size/1_000_000, len(secrets), patterns)
		Faster(work, times[0], "ripgrep", times[1], 2)
		Under(work+": memory", peak, 100, "MB")
	}
}

// scanSecrets returns 50 secrets, among them short ones, which are the slowest to look for.
func scanSecrets(random *rand.ChaCha8) []string {
	var secrets []string
	for i := range 10 {
		b := make([]byte, 96)
		_, _ = random.Read(b)
		secrets = append(secrets,
			fmt.Sprintf("%x", b[:32]),
			fmt.Sprintf("%x-%x-%x-%x-%x", b[32:36], b[36:38], b[38:40], b[40:42], b[42:48]),
			fmt.Sprintf("198.51.100.%d", i+1),
			fmt.Sprintf("pw!%x", b[48:52]),
			"sk_"+base64.RawURLEncoding.EncodeToString(b[64:88]))
	}
	return secrets
}

// writeRipgrepPatterns leaves out what ripgrep's search by line cannot match:
// the few raw keys that hold a line break.
func writeRipgrepPatterns(secretFile, patternFile string) (count int) {
	secrets, err := canary.ReadSecrets(secretFile)
	check(err)
	var out bytes.Buffer
	for text, anyCase := range scan.New(secrets).Patterns() {
		if bytes.ContainsRune(text, '\n') {
			continue
		}
		out.WriteString(map[bool]string{true: "(?i:", false: "(?:"}[anyCase])
		for _, c := range text {
			fmt.Fprintf(&out, `\x%02x`, c)
		}
		out.WriteString(")\n")
		count++
	}
	check(os.WriteFile(patternFile, out.Bytes(), 0o600))
	return count
}

// writeEvidence writes FDR records with hex and base64 in them, or bytes like a tile's.
func writeEvidence(name string, size int, binary bool, random *rand.ChaCha8) {
	file, err := os.Create(name)
	check(err)
	out := bufio.NewWriterSize(file, 1<<20)
	for noise, frame := make([]byte, 64), 0; size > 0; frame++ {
		_, _ = random.Read(noise)
		n := len(noise)
		if binary {
			_, _ = out.Write(noise)
		} else {
			n, _ = fmt.Fprintf(out, `{"ts":"2026-05-31T10:00:%09.6fZ","kind":"outbound_estimate","payload":{"frame_id":%d,"lat":50.%d,"lon":36.%d,"tile":"%x","thumb":"%s"}}`+"\n",
				float64(frame%60000)/1000, frame, random.Uint64()%1e7, random.Uint64()%1e7, noise[:16], base64.StdEncoding.EncodeToString(noise[16:]))
		}
		size -= n
	}
	check(out.Flush())
	check(file.Close())
}
