package sitl

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/schollz/progressbar/v3"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/fc"
)

const stallAfter = 30 * time.Second

// Download returns the release as a file below dir, beside a record of its
// SHA-256. A copy that still matches is not fetched again. The file appears only
// when it is whole and checked. bar, if not nil, is a terminal for progress.
func Download(ctx context.Context, adapter e2e.Adapter, r fc.Release, dir string, bar io.Writer) (Program, error) {
	source := sha256.Sum256([]byte(r.URL))
	dir = filepath.Join(dir, fmt.Sprintf("%s-%x", adapter, source[:6]))
	path := filepath.Join(dir, controller(adapter).Program)
	if p, err := Inspect(adapter, path); err == nil && (r.SHA256 == "" || r.SHA256 == p.SHA256) {
		if recorded, _ := os.ReadFile(path + ".sha256"); strings.HasPrefix(string(recorded), p.SHA256) {
			return p, nil
		}
	}

	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Program{}, err
	}
	part, err := os.CreateTemp(dir, ".part-")
	if err != nil {
		return Program{}, err
	}
	defer func() { _ = os.Remove(part.Name()) }() // gone already after the rename
	hash := sha256.New()
	if err := errors.Join(fetch(ctx, r.URL, io.MultiWriter(part, hash), bar), part.Chmod(0o755), part.Close()); err != nil {
		return Program{}, fmt.Errorf("cannot download %s: %w\n  get it another way, then: tierloop sitl add %s PATH", r.URL, err, adapter)
	}
	if sum := fmt.Sprintf("%x", hash.Sum(nil)); r.SHA256 != "" && sum != r.SHA256 {
		return Program{}, exit.Errorf(exit.Failed, "%s has SHA-256 %s, want %s\n  nothing was kept; if you mean another release, give its --sha256", r.URL, sum, r.SHA256)
	}
	p, err := Inspect(adapter, part.Name())
	if err != nil {
		return Program{}, exit.Errorf(exit.Usage, "%s", strings.Replace(err.Error(), part.Name(), r.URL, 1))
	}
	p.Path = path
	if err := os.Rename(part.Name(), path); err != nil {
		return Program{}, err
	}
	return p, os.WriteFile(path+".sha256", fmt.Appendf(nil, "%s  %s\n", p.SHA256, filepath.Base(path)), 0o644)
}

func fetch(ctx context.Context, url string, to, bar io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallAfter, func() { cancel(fmt.Errorf("nothing came for %s", stallAfter)) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the address again
	}
	defer response.Body.Close()
	tooLarge := fmt.Errorf("it is over the limit of %s", units.BytesSize(maxSize))
	switch {
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answered %s", response.Status)
	case response.ContentLength > maxSize:
		return tooLarge
	}
	to = io.MultiWriter(to, watchdog{stall})
	if bar != nil {
		progress := progressbar.NewOptions64(response.ContentLength, progressbar.OptionSetWriter(bar), progressbar.OptionShowBytes(true),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetRenderBlankState(true))
		defer progress.Close()
		to = io.MultiWriter(to, progress)
	}
	n, err := io.Copy(to, io.LimitReader(response.Body, maxSize+1))
	if n > maxSize {
		return tooLarge
	}
	return err
}

// watchdog holds off a timer for as long as bytes come.
type watchdog struct{ timer *time.Timer }

func (w watchdog) Write(b []byte) (int, error) {
	w.timer.Reset(stallAfter)
	return len(b), nil
}
