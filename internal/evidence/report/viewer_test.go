package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/track"
	"tierloop/internal/plan"
	"tierloop/internal/test/testenv"
)

const markup = `</script><img src=x onerror=alert(1)><!--`

// fly leaves a flight to the north in a row's folder, with a fix every 200 ms and
// a frame every second. From breakAt on, the SUT is 80 m to the right.
func fly(t *testing.T, dir string, length, breakAt time.Duration, side int) {
	t.Helper()
	w := track.NewWriter(func(name string) (io.WriteCloser, error) { return os.Create(put(t, dir, name, "")) }, track.Options{Number: 1, Zero: began, Pictures: true})
	random, picture := rand.New(rand.NewPCG(1, 2)), image.NewGray(image.Rect(0, 0, side, side))
	for i := range picture.Pix {
		picture.Pix[i] = byte(random.Uint32())
	}
	var frame bytes.Buffer
	testenv.Check(t, jpeg.Encode(&frame, picture, nil))
	var log, fdr strings.Builder
	for at := time.Duration(0); at <= length; at += 200 * time.Millisecond {
		number := int(at / time.Second)
		truth := flight.State{At: at, Position: geo.Point{Lat: 50 + at.Seconds()*1e-4, Lon: 36}, AltM: 300, Velocity: [3]float64{11.1}, RollDeg: 20 * math.Sin(at.Seconds())}
		w.Truth(truth)
		if at%time.Second == 0 {
			w.Frame(number, at, flight.Camera, frame.Bytes())
			fmt.Fprintf(&log, "%s INFO frame %d %s\n", began.Add(at).UTC().Format("2006-01-02 15:04:05,000"), number, markup)
			fmt.Fprintf(&fdr, `{"schema_version":1,"ts":%q,"producer_id":"p","kind":"estimate","payload":{"frame_id":%d}}`+"\n", began.Add(at).Format(time.RFC3339Nano), number)
		}
		fix := track.Fix{At: at, AltM: 301, Velocity: truth.Velocity, Type: 3, Satellites: 12, AccuracyM: 5, Delivered: true, Truth: truth, ErrorM: 3 * random.Float64(), Frame: number, Label: "satellite_anchored"}
		if at >= breakAt {
			fix.ErrorM, fix.Label, fix.Fault, fix.Breach = 80, markup, "spoof", "error_max"
		}
		if at == breakAt {
			w.Event(at, track.FaultBegins, "spoof")
			w.Event(at+time.Second, track.SUTText, markup+"\x1b")
		}
		fix.Position = geo.Point{Lat: truth.Position.Lat, Lon: 36 + fix.ErrorM/71_700}
		w.Fix(fix)
	}
	testenv.Check(t, w.Close())
	put(t, dir, results.SUTLog, log.String())
	put(t, dir, "fdr/segment-0.jsonl", fdr.String())
}

// flownRun has one flight that fails two seconds after it breaks, and others that pass.
func flownRun(t *testing.T, rows int, length, breakAt time.Duration, side int) string {
	p := planned(t, rows, oneCell)
	w := create(t, p)
	for i, it := range p.Items {
		row := ended(it, results.Pass, "")
		if i == 0 {
			row.Result, row.Message, row.FailedAt = results.Fail, "error_max is 80 m", began.Add(breakAt+2*time.Second)
			row.Rerun, row.Clock, row.Rendered = "tierloop run -k ^S0$", results.Stepped, true
			fly(t, filepath.Join(w.Dir(), it.Dir()), length, breakAt, side)
		} else {
			row.Measurements = []results.Measurement{
				{Name: "rate", Unit: "Hz", Value: new(results.Number(5)), Limit: results.Limit{Min: new(results.Number(1))}},
				{Name: "drift", Unit: "m", Value: new(results.Number(40)), Limit: results.Limit{Max: new(results.Number(50))}, Doc: "How far it strays."},
			}
			fly(t, filepath.Join(w.Dir(), it.Dir()), min(length, 2*time.Minute), time.Hour, min(side, 64))
		}
		add(t, w, row)
	}
	finish(t, w)
	return w.Dir()
}

// What the first viewer shows: the cursor, the fix's error, the frame, and the current lines of the log and the FDR.
const viewerState = `[".now", "[data-name=error]", ".frame figcaption", ".log .current", ".fdr .current"].map((s) => shown(s)[0].textContent.match(/(frame \d+)|$/)[1] ?? shown(s)[0].textContent).join(" | ")`

// showViewer waits until the first viewer has drawn itself.
func (b *browser) showViewer() {
	b.t.Helper()
	b.eval(`(shown(".flight")[0].scrollIntoView({block: "center"}), new Promise(function wait(done) {
		requestAnimationFrame(() => shown(".strips")[0]?.getAttribute("width") ? done() : wait(done));
	}))`)
}

func (b *browser) press(key string, modifiers int) {
	b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": key, "modifiers": modifiers})
}

// clickAt clicks the strips at a share of their time.
func (b *browser) clickAt(share float64) {
	var at [2]float64
	testenv.Check(b.t, json.Unmarshal([]byte(b.eval(fmt.Sprintf(`((c) => {
		c.scrollIntoView({block: "center"});
		const r = c.getBoundingClientRect();
		return JSON.stringify([r.left + GUTTER + %g * (r.width - GUTTER), r.top + 100]);
	})(shown(".strips")[0])`, share))), &at))
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", object{"type": kind, "x": at[0], "y": at[1], "button": "left", "buttons": 1, "clickCount": 1})
	}
}

func TestViewerInABrowser(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	dir := flownRun(t, 2, 40*time.Second, 20*time.Second, 32)
	b.open(dir)
	b.linksResolve(dir)
	b.showViewer()
	b.want(viewerState, `22.00 s | 80 m | Frame 22 | frame 22 | estimate {"frame_id":22}`)
	b.want(`shown(".frame img")[0].decode().then(() => shown(".frame img")[0].naturalWidth)`, "32")
	b.want(`shown(".rerun code")[0].textContent + shown("#r0 > div > .about")[0].textContent.match(/ · stepped.*/)`, "tierloop run -k ^S0$ · stepped clock · rendered frames")
	b.want(`["#r1 .closest", "#r1 .measurements tr:last-child td:last-child"].map((s) => document.querySelector(s).textContent)`,
		"Closest to its limit: drift is 40 m, want at most 50,How far it strays.")
	const drawn = `new Promise(requestAnimationFrame).then(() => shown(".viewer canvas").slice(0, 3).map((c) => c.toDataURL()).join(" "))`
	before := strings.Fields(b.eval(drawn))

	b.clickAt(10.5 / 40)
	b.want(`[Math.floor(parseFloat(shown(".now")[0].textContent)), shown(".fdr .current")[0].textContent, shown("[data-name=label]")[0].textContent]`, `10,estimate {"frame_id":10},satellite_anchored`)
	for i, after := range strings.Fields(b.eval(drawn)) {
		if after == before[i] {
			t.Errorf("canvas %d did not follow the cursor", i)
		}
	}
	const shift = 8
	for _, step := range []struct {
		key       string
		modifiers int
		want      string
	}{
		{"n", 0, "20.00 s"}, {"ArrowLeft", 0, "19.80 s"}, {"ArrowRight", shift, "21.80 s"}, {"p", 0, "21.00 s"},
		{"End", 0, "40.00 s"}, {"ArrowRight", 0, "40.00 s"}, {"Home", 0, "0.00 s"}, {"f", 0, "22.00 s"}, {"+", 0, "22.00 s"},
	} {
		b.press(step.key, step.modifiers)
		b.want(`shown(".now")[0].textContent`, step.want)
	}
	b.clickAt(0.95) // of 17 to 27 s
	b.want(`parseFloat(shown(".now")[0].textContent).toFixed(1)`, "26.5")
	b.noComplaints()

	// Without its policy, so that only the escaping is tested.
	b.call("Page.setBypassCSP", object{"enabled": true})
	b.open(dir)
	b.showViewer()
	b.want(`[document.querySelectorAll("[onerror]").length, shown("[data-name=label]")[0].textContent, shown(".events .current")[0].textContent, shown(".log .current")[0].textContent.split(" ").slice(5).join(" ")]`,
		"0,"+markup+",sut: "+text.Line(markup+"\x1b")+","+markup)
	b.call("Emulation.setDeviceMetricsOverride", object{"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": false})
	b.want(`document.documentElement.scrollWidth <= innerWidth`, "true")
}

func TestDamagedFlightStillGivesAReport(t *testing.T) {
	p := planned(t, 1, oneCell)
	w := create(t, p)
	dir := filepath.Join(w.Dir(), p.Items[0].Dir())
	fly(t, dir, 2*time.Second, time.Hour, 8)
	put(t, dir, "flight-1/fixes.csv", read(t, dir, "flight-1/fixes.csv")+"3,cut")
	put(t, dir, results.SUTLog, "no time here\n")
	put(t, dir, "flight-2/flight.json", "{")
	add(t, w, ended(p.Items[0], results.Error, "killed"))
	finish(t, w)
	page := read(t, w.Dir(), results.HTMLFile)
	for _, want := range []string{"files are not whole: fixes.csv", "no line of sut.log has a date and time", `"total":11`} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestHugeReportStaysSmallAndQuick(t *testing.T) {
	testenv.NeedFull(t)
	dir := flownRun(t, 200, 8*time.Hour, 7*time.Hour, 640)
	b := newBrowser(t)
	b.call("Performance.enable", object{"timeDomain": "threadTicks"}) // which other load does not stretch
	b.open(dir)
	b.showViewer()
	var reply struct {
		Metrics []struct {
			Name  string
			Value float64
		}
	}
	testenv.Check(t, json.Unmarshal(b.call("Performance.getMetrics", object{}), &reply))
	seconds, size := math.NaN(), len(read(t, dir, results.HTMLFile))
	for _, m := range reply.Metrics {
		if m.Name == "TaskDuration" {
			seconds = m.Value
		}
	}
	t.Logf("%.1f MB, drawn after %.2f s of the browser's main thread", float64(size)/1e6, seconds)
	if size > 20e6 || !(seconds < 2) {
		t.Error("want under 20 MB and 2 s")
	}
	b.want(viewerState, `7:00:02.00 | 80 m | Frame 25202 | frame 25202 | estimate {"frame_id":25202}`)
	b.eval(`shown(".viewer")[0].focus()`)
	b.press("ArrowLeft", 0)
	b.want(`shown(".now")[0].textContent`, "7:00:01.80") // no fix is left out around the failure
}

func TestEnvelopeOfTwoAxesAndSeeds(t *testing.T) {
	sel := oneCell
	for i := range 8 {
		sel.Variants = append(sel.Variants, plan.Variant{Settings: []results.Setting{
			{Key: "world.wind", Value: fmt.Sprint(i / 4 * 8)}, {Key: "sut.env.MODE", Value: []string{"a", markup}[i/2%2]}, {Key: "run.seed", Value: fmt.Sprint(i % 2)},
		}})
	}
	p := planned(t, 1, sel)
	w := create(t, p)
	for i, it := range p.Items {
		row := ended(it, results.Pass, "")
		row.Measurements = []results.Measurement{{Name: "drift", Value: new(results.Number(i)), Limit: results.Limit{Max: new(results.Number(4))}}}
		if i > 4 {
			row.Result, row.Message = results.Fail, "too far"
		}
		add(t, w, row)
	}
	finish(t, w)
	_, section, _ := strings.Cut(read(t, w.Dir(), results.HTMLFile), `<section id="envelopes">`)
	section, _, _ = strings.Cut(section, "</section>")
	for _, want := range []string{
		"with sut.env.MODE=a, passes at world.wind=0, passes 1 of 2 (95 % confidence: 9 to 91 %) at 8; at 8: too far",
		`href="#r6" class="chip FAIL" title="too far">0/2 · 0–66 %`, "<b>drift</b> over world.wind", "MODE=&lt;/script&gt;",
	} {
		if !strings.Contains(section, want) {
			t.Errorf("no %q in\n%s", want, section)
		}
	}
}
