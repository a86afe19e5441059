package agent

import (
	"io/fs"
	"path"
	"slices"
)

// throttle watches what slows a board down. tegrastats has no flag for it, and
// a low clock alone is idling.
type throttle struct {
	class    fs.FS    // /sys/class
	coolers  []string // the states of the cooling devices that lower clocks
	counters []string // of over-current events
	counts   string
}

func newThrottle(class fs.FS) *throttle {
	t := &throttle{class: class}
	types, _ := fs.Glob(class, "thermal/cooling_device*/type") // a valid pattern
	for _, file := range types {
		kind := readText(class, file)
		if slices.ContainsFunc([]string{"cpufreq-cpu*", "devfreq-*gpu", "*-throttle-alert"}, func(pattern string) bool {
			matches, _ := path.Match(pattern, kind)
			return matches
		}) {
			t.coolers = append(t.coolers, path.Dir(file)+"/cur_state")
		}
	}
	names, _ := fs.Glob(class, "hwmon/*/name")
	for _, file := range names {
		if readText(class, file) == "soctherm_oc" {
			t.counters, _ = fs.Glob(class, path.Dir(file)+"/oc*_event_cnt")
		}
	}
	t.check()
	return t
}

// check reports whether the board is throttling, or has had an over-current
// event since the last check. It is nil for a board that cannot tell.
func (t *throttle) check() *bool {
	known, throttled, counts := false, false, ""
	for _, file := range t.counters {
		counts += readText(t.class, file) + " "
	}
	throttled, t.counts = counts != t.counts, counts
	for _, file := range t.coolers {
		if state := readText(t.class, file); state != "" {
			known, throttled = true, throttled || state != "0"
		}
	}
	if !known && !throttled {
		return nil
	}
	return &throttled
}
