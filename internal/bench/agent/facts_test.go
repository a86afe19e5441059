package agent

import (
	"testing"
	"testing/fstest"
)

func files(contents map[string]string) fstest.MapFS {
	tree := fstest.MapFS{}
	for name, content := range contents {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return tree
}

func TestFactsOfABoard(t *testing.T) {
	root := files(map[string]string{
		"etc/nv_tegra_release":        "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic, EABI: aarch64\n# KERNEL_VARIANT: oot\n",
		"proc/device-tree/model":      "NVIDIA Orin NX Developer Kit\x00",
		"proc/device-tree/compatible": "nvidia,p3768\x00nvidia,tegra234\x00",
	})
	f := readFacts(root, "NV Fan Mode:quiet\nNV Power Mode: MAXN_SUPER\n2\nNVPM ERROR: denied")
	if f.Accept(false) != nil || f.Model != "NVIDIA Orin NX Developer Kit" || f.L4T != "R36.4.3" || f.PowerMode != "MAXN_SUPER" {
		t.Errorf("%+v", f)
	}
	delete(root, "proc/device-tree/compatible")
	if f := readFacts(root, ""); f.Accept(false) == nil || f.Accept(true) != nil {
		t.Errorf("a release file alone makes a Jetson: %+v", f)
	}
}

func TestThrottling(t *testing.T) {
	class := files(map[string]string{
		"thermal/cooling_device0/type": "pwm-fan\n", "thermal/cooling_device0/cur_state": "3\n",
		"thermal/cooling_device1/type": "hot-surface-alert\n", "thermal/cooling_device1/cur_state": "1\n",
	})
	if got := newThrottle(class).check(); got != nil {
		t.Errorf("a board that cannot tell says %v", *got)
	}
	set := func(name, content string) { class[name] = &fstest.MapFile{Data: []byte(content)} }
	set("thermal/cooling_device2/type", "devfreq-17000000.gpu\n")
	set("thermal/cooling_device2/cur_state", "0\n")
	set("hwmon/hwmon1/name", "soctherm_oc\n")
	set("hwmon/hwmon1/oc3_event_cnt", "41\n")
	throttle := newThrottle(class)
	for _, step := range []struct {
		file, content string
		want          bool
	}{
		{"thermal/cooling_device0/cur_state", "4", false},
		{"thermal/cooling_device2/cur_state", "2", true},
		{"thermal/cooling_device2/cur_state", "0", false},
		{"hwmon/hwmon1/oc3_event_cnt", "42", true},
		{"hwmon/hwmon1/oc3_event_cnt", "42", false},
	} {
		set(step.file, step.content)
		if got := *throttle.check(); got != step.want {
			t.Errorf("with %s at %s: throttled is %v", step.file, step.content, got)
		}
	}
}
