package site

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/base/disk"
	"tierloop/internal/test/testenv"
	"tierloop/internal/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type counted struct {
	net.Conn
	sent *atomic.Int64
}

func (c counted) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.Conn.Write(p)
}

type rig struct {
	Dirs
	connect func() *wire.Peer
	sent    atomic.Int64
}

func newRig(t *testing.T) *rig {
	r := &rig{Dirs: Dirs{t.TempDir(), t.TempDir(), t.TempDir()}}
	var mux wire.Mux
	_, err := Handle(&mux, r.Dirs)
	must(t, err)
	r.connect = func() *wire.Peer {
		near, far := net.Pipe()
		wire.Accept(far, &mux)
		p := wire.Connect(counted{near, &r.sent}, nil)
		t.Cleanup(func() { _ = p.Close() })
		return p
	}
	return r
}

func folder(t *testing.T, files map[string]string) string {
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	dir := t.TempDir()
	must(t, os.CopyFS(dir, tree))
	return dir
}

func wantFiles(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	must(t, walk(dir, func(name string, _ os.DirEntry) error {
		content, err := os.ReadFile(filepath.Join(dir, name))
		got[name] = string(content)
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSyncTilesSendsOnlyWhatDiffers(t *testing.T) {
	r := newRig(t)
	c := On(r.connect())
	big := string(bytes.Repeat([]byte("x"), 1<<20))
	must(t, c.SyncTiles(t.Context(), folder(t, map[string]string{"tiles/a.jpg": big, "manifest.csv": "new", "extra": "1"})))

	r.sent.Store(0)
	aged := map[string]string{"tiles/a.jpg": big, "manifest.csv": "old"}
	must(t, c.SyncTiles(t.Context(), folder(t, aged)))
	wantFiles(t, r.Tiles, aged)
	if sent := r.sent.Load(); sent > 1<<16 {
		t.Errorf("sent %d bytes for a changed manifest", sent)
	}
}

func TestSyncTilesLeavesNoFolderOfTheCacheBefore(t *testing.T) {
	r := newRig(t)
	c := On(r.connect())
	must(t, c.SyncTiles(t.Context(), folder(t, map[string]string{"18/1/2.jpg": "a", "index/part": "b"})))
	next := map[string]string{"17/1/2.jpg": "a", "index": "now a file"}
	must(t, c.SyncTiles(t.Context(), folder(t, next)))
	wantFiles(t, r.Tiles, next)

	must(t, c.SyncTiles(t.Context(), ""))
	if left, err := os.ReadDir(r.Tiles); err != nil || len(left) > 0 {
		t.Errorf("the emptied cache holds %v (%v)", left, err)
	}
}

func TestSyncTilesFollowsLinksAndRefusesPipes(t *testing.T) {
	r := newRig(t)
	dir := folder(t, map[string]string{"manifest.csv": "m"})
	must(t, os.Symlink(folder(t, map[string]string{"a.jpg": "a"}), filepath.Join(dir, "tiles")))
	must(t, On(r.connect()).SyncTiles(t.Context(), dir))
	wantFiles(t, r.Tiles, map[string]string{"manifest.csv": "m", "tiles/a.jpg": "a"})

	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	testenv.WantError(t, On(r.connect()).SyncTiles(t.Context(), dir), "pipe: not a regular file")
}

func TestFramesAppearOnlyWhenDueOnASkewedClock(t *testing.T) {
	r := newRig(t)
	c := On(r.connect())
	const skew = -24 * time.Hour
	stream, err := c.Frames(t.Context(), skew)
	must(t, err)
	defer stream.Close()
	in, out := gob.NewDecoder(stream), gob.NewEncoder(stream)

	start := time.Now().Add(-skew)
	frames := []Frame{
		{Number: 1, Due: start, Data: []byte("one")},
		{Number: 2, Due: start.Add(100 * time.Millisecond), Data: []byte("two")},
		{Number: 3, Due: start.Add(time.Hour), Data: []byte("later")},
	}
	for _, frame := range frames {
		must(t, out.Encode(frame))
	}
	for _, frame := range frames[:2] {
		var appeared time.Time
		must(t, in.Decode(&appeared))
		if late := appeared.Sub(frame.Due); late < -time.Millisecond || late > time.Hour {
			t.Errorf("frame %d appeared %v after it was due", frame.Number, late)
		}
	}
	wantFiles(t, r.Frames, map[string]string{"live/00000001.jpg": "one", "live/00000002.jpg": "two"})
	must(t, c.Reset(t.Context()))
	wantFiles(t, r.Frames, map[string]string{})
}

func TestOnlyTheNewestFramesStay(t *testing.T) {
	dirs := Dirs{t.TempDir(), t.TempDir(), t.TempDir()}
	s, err := Handle(new(wire.Mux), dirs)
	must(t, err)
	for n := range KeptFrames + 5 {
		must(t, s.publish(Frame{Number: n}))
	}
	left, err := os.ReadDir(filepath.Join(dirs.Frames, LiveFrames))
	must(t, err)
	if len(left) != KeptFrames || left[0].Name() != "00000005.jpg" {
		t.Errorf("%d frames are left, from %s on", len(left), left[0].Name())
	}
}

func TestHostileFDRStaysInside(t *testing.T) {
	r := newRig(t)
	c := On(r.connect())
	outside := folder(t, map[string]string{"key": "secret"})
	must(t, os.WriteFile(filepath.Join(r.FDR, "a.jsonl"), []byte("{}"), 0o600))
	must(t, os.Symlink(filepath.Join(outside, "key"), filepath.Join(r.FDR, "file-link")))
	must(t, os.Symlink(outside, filepath.Join(r.FDR, "folder-link")))
	must(t, syscall.Mkfifo(filepath.Join(r.FDR, "fifo"), 0o600))

	dir := t.TempDir()
	got, err := c.CollectFDR(t.Context(), dir, 100)
	must(t, err)
	wantFiles(t, dir, map[string]string{"a.jsonl": "{}"})
	want := Unpacked{
		Files:   []File{{"a.jsonl", 2, "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"}},
		Skipped: []string{"fifo", "file-link", "folder-link"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, name := range []string{"file-link", "folder-link/key", "fifo"} {
		stream, err := c.ReadFDR(t.Context(), name)
		must(t, err)
		if content, err := io.ReadAll(stream); err == nil {
			t.Errorf("read %q from %s", content, name)
		}
	}
	if _, err := c.CollectFDR(t.Context(), t.TempDir(), 1); !errors.Is(err, ErrTooLarge) {
		t.Errorf("collecting past the limit: %v", err)
	}

	must(t, c.Reset(t.Context()))
	wantFiles(t, r.FDR, map[string]string{})
	wantFiles(t, outside, map[string]string{"key": "secret"})
}

func TestUnpackSkipsPathsThatLeadOutside(t *testing.T) {
	var raw bytes.Buffer
	archive := tar.NewWriter(&raw)
	for _, name := range []string{"../up", "/absolute", "in/../../up"} {
		must(t, archive.WriteHeader(&tar.Header{Name: name}))
	}
	must(t, archive.Close())
	parent := t.TempDir()
	got, err := Unpack(&raw, filepath.Join(parent, "bundle"), 1)
	must(t, err)
	wantFiles(t, parent, map[string]string{})
	if len(got.Skipped) != 3 {
		t.Errorf("skipped %q", got.Skipped)
	}
}

func TestFilesOfAnySizeArriveWholeOrNotAtAll(t *testing.T) {
	r := newRig(t)
	c, random := On(r.connect()), rand.NewChaCha8([32]byte{1})
	sums := map[string]string{}
	for _, size := range []int{0, 1, unpackBuffer - 1, unpackBuffer, unpackBuffer + 1, 3 * unpackBuffer, 3*unpackBuffer + 7} {
		content := make([]byte, size)
		_, _ = random.Read(content[:size/2]) // the rest compresses
		name := strconv.Itoa(size)
		sums[name] = fmt.Sprintf("%x", sha256.Sum256(content))
		must(t, os.WriteFile(filepath.Join(r.FDR, name), content, 0o600))
	}
	dir := t.TempDir()
	got, err := c.CollectFDR(t.Context(), dir, 1<<30)
	if must(t, err); len(got.Files) != len(sums) {
		t.Fatalf("collected %v", got.Files)
	}
	for _, f := range got.Files {
		onDisk, _, err := disk.SHA256(filepath.Join(dir, f.Path))
		if must(t, err); onDisk != sums[f.Path] || f.SHA256 != onDisk {
			t.Errorf("%s is reported as %s and stored as %s, want %s", f.Path, f.SHA256, onDisk, sums[f.Path])
		}
	}

	var archive bytes.Buffer
	must(t, Pack(&archive, r.FDR))
	cut, err := Unpack(io.LimitReader(&archive, int64(archive.Len()-2*unpackBuffer)), t.TempDir(), 1<<30)
	if !errors.Is(err, io.ErrUnexpectedEOF) || len(cut.Files) != len(sums)-1 {
		t.Errorf("an archive that is cut short gave %v and %v", cut.Files, err)
	}
}
