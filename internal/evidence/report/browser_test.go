package report_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan"
	"tierloop/internal/test/testenv"
)

// browser is one tab of a headless Chromium, driven through its DevTools pipe.
type browser struct {
	t       *testing.T
	out     *os.File
	in      *bufio.Reader
	session string
	calls   int
	events  []message
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

type object = map[string]any

func newBrowser(t *testing.T) *browser {
	cmd := exec.Command(testenv.Tool(t, "chromium"), "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1400,900", "--user-data-dir="+t.TempDir())
	commands, out, err := os.Pipe()
	testenv.Check(t, err)
	in, replies, err := os.Pipe()
	testenv.Check(t, err)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{commands, replies}, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(os.Environ(), "TMPDIR="+t.TempDir()) // a killed browser leaves its files
	testenv.Check(t, cmd.Start())
	_, _ = commands.Close(), replies.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _, _ = cmd.Wait(), in.Close(), out.Close()
	})
	testenv.Check(t, in.SetReadDeadline(time.Now().Add(5*time.Minute)))

	b := &browser{t: t, out: out, in: bufio.NewReader(in)}
	var target struct{ TargetID, SessionID string }
	testenv.Check(t, json.Unmarshal(b.call("Target.createTarget", object{"url": "about:blank"}), &target))
	testenv.Check(t, json.Unmarshal(b.call("Target.attachToTarget", object{"targetId": target.TargetID, "flatten": true}), &target))
	b.session = target.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", object{})
	}
	return b
}

func (b *browser) next() (m message) {
	b.t.Helper()
	line, err := b.in.ReadBytes(0)
	testenv.Check(b.t, err)
	testenv.Check(b.t, json.Unmarshal(line[:len(line)-1], &m))
	if m.Method != "" {
		b.events = append(b.events, m)
	}
	return m
}

func (b *browser) call(method string, params object) json.RawMessage {
	b.t.Helper()
	b.calls++
	request, err := json.Marshal(object{"id": b.calls, "method": method, "params": params, "sessionId": b.session})
	testenv.Check(b.t, err)
	_, err = b.out.Write(append(request, 0))
	testenv.Check(b.t, err)
	for {
		if m := b.next(); m.ID == b.calls && m.Error != nil {
			b.t.Fatalf("%s: %s", method, m.Error)
		} else if m.ID == b.calls {
			return m.Result
		}
	}
}

func (b *browser) seen(method string) []message {
	return slices.DeleteFunc(slices.Clone(b.events), func(m message) bool { return m.Method != method })
}

// open loads a run's report, which must need nothing else and cause no complaint.
func (b *browser) open(dir string) {
	b.t.Helper()
	b.events = nil
	b.call("Page.navigate", object{"url": (&url.URL{Scheme: "file", Path: filepath.Join(dir, results.HTMLFile)}).String()})
	for len(b.seen("Page.loadEventFired")) == 0 {
		b.next()
	}
	b.want(`document.title.endsWith("tierloop")`, "true")
	for _, m := range b.seen("Network.requestWillBeSent") {
		var sent struct{ Request struct{ URL string } }
		testenv.Check(b.t, json.Unmarshal(m.Params, &sent))
		if address := sent.Request.URL; !strings.HasSuffix(address, results.HTMLFile) && !strings.HasPrefix(address, "data:") {
			b.t.Errorf("the page asked for %s", address)
		}
	}
	b.noComplaints()
}

func (b *browser) noComplaints() {
	b.t.Helper()
	for _, m := range slices.Concat(b.seen("Log.entryAdded"), b.seen("Runtime.exceptionThrown")) {
		b.t.Errorf("the browser complains: %s", m.Params)
	}
}

// eval returns a script's value as text. The script can call shown(selector).
func (b *browser) eval(script string) string {
	b.t.Helper()
	const shown = `const shown = (s) => [...document.querySelectorAll(s)].filter((e) => e.checkVisibility());`
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	testenv.Check(b.t, json.Unmarshal(b.call("Runtime.evaluate", object{"expression": "{" + shown + "Promise.resolve(" + script + ").then(String)}", "awaitPromise": true}), &reply))
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", script, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

func (b *browser) want(script, want string) {
	b.t.Helper()
	if got := b.eval(script); got != want {
		b.t.Errorf("%s\n got %q\nwant %q", script, got, want)
	}
}

// linksResolve checks that each link leads to a part of the page or to a file of the run.
func (b *browser) linksResolve(dir string) {
	b.t.Helper()
	b.want(`[...document.links].filter((a) => a.hash && !document.querySelector(a.hash)).length`, "0")
	for address := range strings.SplitSeq(b.eval(`[...document.links].filter((a) => !a.hash).map((a) => a.href).join(" ")`), " ") {
		parsed, err := url.Parse(address)
		testenv.Check(b.t, err)
		if _, err := os.Stat(parsed.Path); err != nil || parsed.Scheme != "file" || !strings.HasPrefix(parsed.Path, dir) {
			b.t.Errorf("link to %s: %v", address, err)
		}
	}
}

// plottedRun has a failure and an error among passes, in two cells.
func plottedRun(t *testing.T) string {
	p := planned(t, 3, plan.Selection{Strategies: []string{"okvis2"}, Pattern: "^S"})
	w := create(t, p)
	inf, huge := results.Number(math.Inf(1)), results.Number(math.MaxFloat64)
	for i, it := range p.Items {
		row := ended(it, results.Pass, "")
		switch i {
		case 0:
			row.Result, row.Message = results.Error, "inav-sitl is not ready"
		case 5:
			row.Result, row.Message = results.Fail, "drift is 70 m, want at most 50"
			row.Measurements = []results.Measurement{{Name: "drift", Unit: "m", Value: new(results.Number(70)), Limit: results.Limit{Max: new(results.Number(50))}}}
			row.Plots = []results.Plot{
				// 0.001 degrees north, then as far east, across the date line.
				{Title: "track", Track: true, Series: []results.Series{{Name: "truth", Points: []results.Point{{179.999, 60}, {179.999, 60.001}, {-179.999, 60.001}}}}},
				{Title: "error", Unit: "m", Limit: row.Measurements[0].Limit, Series: []results.Series{{Points: []results.Point{{0, 1}, {1, 70}, {2, inf}, {3, 2}}}}},
				{Title: "flat", Series: []results.Series{{Points: []results.Point{{0, 5}, {0, 5}}}}},
				{Title: "extreme", Series: []results.Series{{Points: []results.Point{{0, -huge}, {1e-300, huge}}}}},
				{Title: "empty", Series: []results.Series{{Points: []results.Point{{0, inf}}}}},
			}
		}
		put(t, w.Dir(), it.Dir()+"/sut.log", "")
		add(t, w, row)
	}
	finish(t, w)
	return w.Dir()
}

func TestReportInABrowser(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	const (
		headline = `document.querySelector("h1").firstChild.data.trim()`
		rows     = `shown("#rows details").map((d) => d.className + (d.open ? " open" : ""))`
	)

	dir := passingRun(t, oneCell)
	b.open(dir)
	b.want(headline, "Passed")
	b.want(rows, "PASS,PASS,PASS,PASS,PASS")
	b.want(`shown("#coverage tbody .verified").map((e) => e.closest("tr").cells[0].innerText)`, "AC-1.1,AC-1.2")

	dir = plottedRun(t)
	b.open(dir)
	b.want(headline, "Failed")
	b.linksResolve(dir)
	b.want(rows, "FAIL open,ERROR open,PASS,PASS,PASS,PASS")
	b.want(`shown("#matrix tbody tr").map((r) => r.innerText.split(/\s+/).join(" ").trim())`, "S2 PASS FAIL,S0 ERROR PASS,S1 PASS PASS")
	b.want(`shown("pre")[0].innerText`, "drift is 70 m, want at most 50")
	b.want(`shown("figure").map((f) => [...f.querySelectorAll(".limit, .outside, .missing")].length)`, "0,4,0,0,0")
	b.want(`shown("svg .line").filter((p) => { const b = p.getBBox(); return b.x >= 46 && b.y >= 8 && b.x + b.width <= 392 && b.y + b.height <= 178 }).length`, "4")
	b.want(`((b) => Math.round(100 * b.width / b.height))(shown("svg .line")[0].getBBox())`, "100") // a map is to scale

	b.eval(`shown("button.PASS")[0].click()`)
	b.want(rows, "PASS,PASS,PASS,PASS")
	b.eval(`shown("#search")[0].focus()`)
	b.call("Input.insertText", object{"text": "s1 INAV"})
	b.want(`shown("#rows summary code").map((e) => e.textContent)`, "inav/okvis2")
	b.eval(`shown("#matrix .PASS")[0].click()`) // a row that the filter hides
	b.want(rows, "FAIL open,ERROR open,PASS,PASS,PASS,PASS open")

	b.call("Emulation.setDeviceMetricsOverride", object{"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": false})
	b.want(`document.documentElement.scrollWidth <= innerWidth`, "true")

	// Without its policy, so that only the escaping is tested.
	b.call("Page.setBypassCSP", object{"enabled": true})
	dir = awkwardRun(t)
	b.open(dir)
	b.linksResolve(dir)
	b.want(`[document.scripts.length, document.images.length, document.querySelectorAll("[onload], [onerror]").length]`, "1,0,0")
	for i, s := range testenv.Awkward {
		b.want(fmt.Sprintf(`document.querySelector("#r%d pre").textContent`, i), text.Clean(s))
		b.want(fmt.Sprintf(`document.querySelector("#r%d summary span").textContent`, i), text.Line(s))
	}
}
