package satmock

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tierloop/e2e/sat"
)

func picture(side int) []byte {
	var b bytes.Buffer
	_ = jpeg.Encode(&b, image.NewGray(image.Rect(0, 0, side, side)), nil)
	return b.Bytes()
}

// example is the request of the documentation. It is spelled out, not made
// from package sat's types, so that renaming a field there fails here.
func example(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/publish.json")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Replace(string(text), "JPEG", base64.StdEncoding.EncodeToString(picture(256)), 1)
}

func open(t testing.TB, o Options) *Mock {
	t.Helper()
	m, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

var noAuth = Options{Auth: sat.Auth{Type: sat.None}}

func ask(m *Mock, route, body string) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	w := httptest.NewRecorder()
	m.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(body)))
	return w.Code, w.Body.String()
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return v
}

func TestContract(t *testing.T) {
	m := open(t, noAuth)
	status, answer := ask(m, "POST /tiles", example(t))
	if status != http.StatusAccepted {
		t.Fatalf("%d %s", status, answer)
	}
	receipt := decode[map[string]any](t, answer)
	if keys := slices.Sorted(maps.Keys(receipt)); !slices.Equal(keys, []string{"batch_id", "tile_ids"}) {
		t.Fatalf("the receipt has %v", keys)
	}
	if _, again := ask(open(t, noAuth), "POST /tiles", example(t)); again != answer {
		t.Errorf("the same input got %s and %s", answer, again)
	}
	if _, other := ask(open(t, noAuth), "POST /tiles", strings.Replace(example(t), "50.08", "50.09", 1)); other == answer {
		t.Error("another tile got the same ids")
	}

	for _, route := range []string{"GET /tiles/audit", "GET /mock/audit", "GET /audit"} {
		_, body := ask(m, route, "")
		entries := decode[map[string][]map[string]any](t, body)["entries"]
		if len(entries) != 1 {
			t.Fatalf("%s: %s", route, body)
		}
		got := entries[0]
		want := map[string]any{
			"tile_id": receipt["tile_ids"].([]any)[0], "batch_id": receipt["batch_id"],
			"flight_id": "flight-7", "latitude": 50.0809634, "longitude": 36.1115442,
			"tile_zoom": 18.0, "tile_size_m": 98.1, "capture_utc": "2026-05-09T12:00:00Z",
			"quality":    map[string]any{"source_label": "satellite_anchored", "horizontal_accuracy_m": 3.5},
			"jpeg_bytes": float64(len(picture(256))), "jpeg_sha256": got["jpeg_sha256"], "received_at": got["received_at"],
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", route, diff)
		}
	}
}

func TestClientSendsTheContract(t *testing.T) {
	sent, err := json.Marshal(decode[sat.Batch](t, example(t)))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(decode[any](t, example(t)), decode[any](t, string(sent))); diff != "" {
		t.Errorf("(-contract +client):\n%s", diff)
	}
}

func TestMalformedNamesTheField(t *testing.T) {
	const remove = "remove"
	const secret = "s3cr3t-value"
	for _, c := range []struct {
		field string
		value any
	}{
		{"latitude", remove}, {"latitude", nil}, {"latitude", 90.1}, {"latitude", secret},
		{"longitude", remove}, {"longitude", -181},
		{"tile_zoom", remove}, {"tile_zoom", 18.5}, {"tile_zoom", 23},
		{"tile_size_m", remove}, {"tile_size_m", 0},
		{"capture_utc", remove}, {"capture_utc", "2026-05-09T12:00:00"}, {"capture_utc", secret},
		{"capture_utc", "0000-01-01T00:00:00+02:00"},
		{"quality", remove}, {"quality", secret},
		{"quality.source_label", remove}, {"quality.source_label", strings.Repeat("x", 257)},
		{"quality.horizontal_accuracy_m", remove}, {"quality.horizontal_accuracy_m", -1}, {"quality.blur", 1},
		{"jpeg_base64", remove}, {"jpeg_base64", secret}, {"jpeg_base64", []byte(secret)}, {"jpeg_base64", picture(128)},
		{"jpeg_base64", append(picture(256), make([]byte, sat.MaxJPEGBytes)...)},
		{"flight_id", 7}, {"Latitude", 50},
	} {
		good := decode[map[string][]map[string]any](t, example(t))["items"][0]
		bad := decode[map[string][]map[string]any](t, example(t))["items"][0]
		object, key := bad, c.field
		if inner, ok := strings.CutPrefix(key, "quality."); ok {
			object, key = bad["quality"].(map[string]any), inner
		}
		object[key] = c.value
		if text, _ := c.value.(string); text == remove {
			delete(object, key)
		}
		body, _ := json.Marshal(map[string]any{"items": []any{good, bad}})

		m := open(t, noAuth)
		status, answer := ask(m, "POST /tiles", string(body))
		if got := decode[sat.Error](t, answer); status != http.StatusBadRequest || got.Field != "items[1]."+c.field || strings.Contains(answer, secret) {
			t.Errorf("%s = %.30v: %d %s", c.field, c.value, status, answer)
		}
		if n := len(m.audit.all()); n != 0 {
			t.Errorf("%s: a refused batch left %d entries", c.field, n)
		}
	}
}

func TestMalformedBodies(t *testing.T) {
	for body, want := range map[string]string{
		"":                 "the body is not JSON",
		"{":                "the body is not JSON",
		example(t) + "{}":  "the body is not JSON",
		"[]":               "the body is not an object",
		"null":             "the body is not an object",
		"{}":               "items is missing",
		`{"items":[]}`:     "items is not valid: want a list of 1 to 100 tiles",
		`{"items":[null]}`: "items[0] is not an object",
	} {
		if status, answer := ask(open(t, noAuth), "POST /tiles", body); status != http.StatusBadRequest || !strings.Contains(answer, want) {
			t.Errorf("%.20q: %d %s, want %s", body, status, answer, want)
		}
	}
}

func TestSizeLimits(t *testing.T) {
	m := open(t, noAuth)
	tile := decode[sat.Batch](t, example(t)).Items
	for n, want := range map[int]int{sat.MaxBatch: http.StatusAccepted, sat.MaxBatch + 1: http.StatusBadRequest} {
		body, _ := json.Marshal(sat.Batch{Items: slices.Repeat(tile, n)})
		if status, answer := ask(m, "POST /tiles", string(body)); status != want {
			t.Errorf("%d tiles: %d %.100s", n, status, answer)
		}
	}

	// An endless body is refused once past the limit, and one that declares its size at once.
	for _, declared := range []int64{-1, sat.MaxBodyBytes + 1} {
		r := httptest.NewRequest(http.MethodPost, "/tiles", io.NopCloser(rand.NewChaCha8([32]byte{})))
		r.ContentLength = declared
		w := httptest.NewRecorder()
		m.ServeHTTP(w, r)
		if w.Code != http.StatusRequestEntityTooLarge {
			t.Errorf("length %d: %d %s", declared, w.Code, w.Body)
		}
	}

	m.audit.entries = make([]sat.Entry, maxEntries)
	if status, answer := ask(m, "POST /tiles", example(t)); status != http.StatusInsufficientStorage {
		t.Errorf("full log: %d %s", status, answer)
	}
}

// acceptedOrRefused is what holds for any body at all.
func acceptedOrRefused(t *testing.T, body string) {
	t.Helper()
	m := open(t, noAuth)
	status, answer := ask(m, "POST /tiles", body)
	_, audit := ask(m, "GET /audit", "")
	recorded := len(decode[sat.Audit](t, audit).Entries) > 0
	if got := fmt.Sprint(status, recorded); got != "202 true" && got != "400 false" {
		t.Fatalf("%q: %s, %s", body, got, answer)
	}
}

func TestDamagedBodies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		body := []byte(example(t))
		body[random.IntN(350)] = byte(random.IntN(128))
		acceptedOrRefused(t, string(body))
	}
}

func FuzzPublish(f *testing.F) {
	f.Add(example(f))
	f.Fuzz(acceptedOrRefused)
}
