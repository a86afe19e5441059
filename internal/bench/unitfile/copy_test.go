package unitfile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"tierloop/internal/test/testenv"
)

func copyOf(text string) (*Copy, error) {
	return New("my-nav@left.service", Parse("nav.service", text), Sandbox{Root: "/root-dir"})
}

func TestLinesAreRewritten(t *testing.T) {
	for text, want := range map[string]string{
		"ExecStart=-+/bin/nav --name %n \\\n# a comment\n  1+1 %%n ; \"+/bin/a b\"": "ExecStart=-!/bin/nav --name my-nav@left.service    1+1 %%n ; \"!/bin/a b\"",
		"ExecStartPre=-/bin/chown x\nPermissionsStartOnly=true":                     "ExecStartPre=-!/bin/chown x",
		"ReadWritePaths=-/a \"/b c\" +/%i":                                          `ReadWritePaths="-+/a" "+/b c" "+/%i"`,
		"EnvironmentFile=/etc/default/%p":                                           "EnvironmentFile=/root-dir/etc/default/my-nav",
		"PIDFile=nav.pid":                                                           "PIDFile=/root-dir/run/nav.pid",
		"Type=dbus\nType=simple":                                                    "Type=exec",
		"KillMode=process":                                                          "KillMode=mixed",
		"StateDirectory=a b":                                                        `Environment="STATE_DIRECTORY=/var/lib/a:/var/lib/b"`,
		"[Unit]\nConditionPathExists=/x":                                            "ConditionPathExists=/x",
	} {
		if c, err := copyOf("[Service]\n" + text); err != nil || !strings.Contains(c.Text, "\n"+want+"\n") {
			t.Errorf("%q lacks %q: %+v, %v", text, want, c, err)
		}
	}
	c := testenv.Must(copyOf("[Unit]\nWants=a.service\n[Service]\nRestart=always\nStandardOutput=file:/log\nPrivateTmp=yes\nRootDirectory=/x\nRootDirectory="))
	for _, gone := range []string{"Wants", "Restart", "StandardOutput", "PrivateTmp", "=/x", "Ambient"} {
		if strings.Contains(c.Text, gone) {
			t.Errorf("%s is in:\n%s", gone, c.Text)
		}
	}
}

func TestMounts(t *testing.T) {
	c := testenv.Must(copyOf(`[Service]
		BindReadOnlyPaths=/gone
		BindPaths=
		BindReadOnlyPaths=-/a\:b:"/var/c d":norbind
		TemporaryFileSystem=/var:ro
		RuntimeDirectory=%j/%i`))
	want := []Mount{
		{Path: "/var", Empty: true}, {Path: "/var/c d", Source: "/a:b", Optional: true, ReadOnly: true},
		{Path: "/run/nav/left", Empty: true, Owned: true, EachStart: true},
	}
	if diff := cmp.Diff(want, c.Mounts, cmpopts.IgnoreTypes(Line{})); diff != "" {
		t.Error(diff)
	}
}

func TestARefusalNamesItsLine(t *testing.T) {
	for _, line := range []string{
		"RootImage=/nav.raw", "Sockets=nav.socket", "StandardInput=tty", "Type=oneshot", "BusName=org.nav", "FromTheFuture=yes",
		"ExecStart=-/usr/bin/podman run nav", "BindPaths=/%m", "BindPaths=/a:/",
	} {
		_, err := copyOf("[Service]\n\n" + line)
		testenv.WantError(t, err, "cannot be confined", "nav.service:3: "+line)
	}
}
