package scan

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/test/testenv"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	testenv.Must(io.WriteString(w, strings.Repeat("filler ", 100)+text))
	testenv.Must(0, w.Close())
	return out.String()
}

func zipped(name, text string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	testenv.Must(io.WriteString(testenv.Must(w.Create(name)), text))
	testenv.Must(0, w.Close())
	return out.String()
}

func tarred(name, text string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	testenv.Must(0, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}))
	testenv.Must(io.WriteString(w, text))
	testenv.Must(0, w.Close())
	return out.String()
}

// outcome lists the places of the findings, then what was not scanned.
func outcome(t *testing.T, dir string) []string {
	t.Helper()
	result, err := matcherOf(keyHex).Dir(t.Context(), dir, nil)
	testenv.Check(t, err)
	var lines []string
	for _, f := range result.Findings {
		lines = append(lines, f.Place()+" "+f.Encoding)
	}
	for _, u := range result.Unscanned {
		lines = append(lines, u.Shown+": "+u.Reason)
	}
	return lines
}

func TestFilesAndArchives(t *testing.T) {
	var tarGz bytes.Buffer
	w := gzip.NewWriter(&tarGz)
	testenv.Must(io.WriteString(w, tarred("in.gz", gzipped(keyHex))))
	testenv.Check(t, w.Close())
	deep := keyHex + strings.Repeat(" ", 999)
	for range maxDepth + 1 {
		deep = zipped("z", deep)
	}
	whole := gzipped(keyHex + strings.Repeat("more text", 9))
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"clean":    {"nothing here", nil},
		"empty":    {"", nil},
		"clean.gz": {gzipped("nothing"), nil},
		"mustard":  {strings.Repeat("x", 256) + "mustard seeds", nil},
		"log":      {"a\nb\nkey=" + keyHex + "\n" + keyHex + string(key), []string{"log:3 (byte 8) hex", "log:4 (byte 137) raw bytes"}},
		"unnamed":  {gzipped(keyHex), []string{"unnamed (byte 700 inside gzip) hex"}},
		"two.gz":   {gzipped("") + gzipped(keyHex), []string{"two.gz (byte 1400 inside gzip) hex"}},
		"a.tgz":    {tarGz.String(), []string{"a.tgz (byte 700 inside gzip > tar in.gz > gzip) hex"}},
		"a.zip":    {zipped("b.zip", zipped("c.gz", gzipped(keyHex))), []string{"a.zip (byte 700 inside zip b.zip > zip c.gz > gzip) hex"}},
		"cut.gz":   {whole[:len(whole)-6], []string{"cut.gz (byte 700 inside gzip) hex", "cut.gz: unexpected EOF"}},
		"a.zst":    {"\x28\xb5\x2f\xfd....", []string{"a.zst: zstd cannot be unpacked: use gzip, or no compression"}},
		"deep.zip": {deep, []string{"deep.zip: it is packed more than 4 layers deep"}},
		keyHex:     {"", []string{"[redacted] (in the name) hex"}},
		"\x1b[2J":  {keyHex, []string{`\x1b[2J:1 (byte 0) hex`}},
	} {
		dir := t.TempDir()
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(c.text), 0o644))
		if diff := cmp.Diff(c.want, outcome(t, dir)); diff != "" {
			t.Errorf("%q:\n%s", name, diff)
		}
	}
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	if runtime.GOOS != "linux" {
		testenv.Missing(t, "the file system refuses such names")
	}
	dir := t.TempDir()
	testenv.Check(t, os.Mkdir(dir+"/\xff", 0o755), os.WriteFile(dir+"/\xff/\xfe", key, 0o644))
	if diff := cmp.Diff([]string{`\xff/\xfe:1 (byte 0) raw bytes`}, outcome(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestLinksAreNotFollowedNorPipesOpened(t *testing.T) {
	outside, dir := t.TempDir(), t.TempDir()
	testenv.Check(t, os.WriteFile(outside+"/key", key, 0o644), os.WriteFile(dir+"/segment", nil, 0o644), syscall.Mkfifo(dir+"/pipe", 0o644),
		os.Symlink(outside+"/key", dir+"/file"), os.Symlink("../"+filepath.Base(outside), dir+"/folder"),
		os.Symlink("segment", dir+"/current"), os.Symlink(keyHex, dir+"/telling"))
	const leaves = ": it is a link that leads out of the folder, or in a circle"
	if diff := cmp.Diff([]string{"telling (in the link) hex", "file" + leaves, "folder" + leaves, "pipe: it is not a regular file"}, outcome(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestABombIsGivenUp(t *testing.T) {
	u := &unpacker{job: &job{ctx: t.Context(), matcher: matcherOf(keyHex)}, allowance: 1 << 20}
	bomb := strings.NewReader(strings.Repeat(gzipped(string(make([]byte, 1<<20))), 1000))
	if err := u.unpack("gzip", bomb, nil); !errors.Is(err, errBomb) || bomb.Len() < int(bomb.Size()/2) {
		t.Errorf("got %v with %d of %d bytes unread", err, bomb.Len(), bomb.Size())
	}
}

func TestAcrossBuffers(t *testing.T) {
	m := matcherOf(token, "192.0.2.7")
	size := bufferSize + 2*m.overlap
	for _, edge := range []int{size, size - m.overlap} {
		for at := edge - len(token) - 1; at <= edge+1; at++ {
			for text, want := range map[string]int{token: 1, "192.0.2.7": 1, "192.0.2.71": 0, "1192.0.2.7": 0} {
				data := make([]byte, size+100)
				copy(data[at:], text)
				places, err := m.read(t.Context(), iotest.HalfReader(bytes.NewReader(data)), piece{last: true})
				if err != nil || len(places) != want || want == 1 && places[0].offset != int64(at) {
					t.Fatalf("%s at %d: got %+v, %v", text, at, places, err)
				}
			}
		}
	}
}

func TestAcrossSegments(t *testing.T) {
	dir := t.TempDir()
	file := testenv.Must(os.Create(dir + "/big"))
	testenv.Must(file.WriteAt([]byte(keyHex), segmentSize-30))
	testenv.Must(file.WriteAt(key, 2*segmentSize))
	testenv.Check(t, file.Close())
	want := []string{fmt.Sprintf("big:1 (byte %d) hex", segmentSize-30), fmt.Sprintf("big:1 (byte %d) raw bytes", 2*segmentSize)}
	if diff := cmp.Diff(want, outcome(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestAnInterruptedScanHasNoResult(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := matcherOf(keyHex).Dir(ctx, t.TempDir(), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
