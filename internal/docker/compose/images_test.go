package compose

import (
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tierloop/internal/base/exit"
	"tierloop/internal/docker/engine"
	"tierloop/internal/test/testenv"
)

func TestImagesAreBuiltAndPinned(t *testing.T) {
	testenv.Docker(t)
	ctx := t.Context()
	eng, err := engine.Connect(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer eng.Close()
	dir, unique := t.TempDir(), strings.ToLower(rand.Text())
	dockerfile := "FROM scratch AS wanted\nARG WORD\nLABEL word=$WORD\nFROM scratch\nLABEL word=last\n"
	if err := os.WriteFile(filepath.Join(dir, "Containerfile"), []byte(dockerfile), 0o644); err != nil {
		t.Fatal(err)
	}
	p, _ := layout(t, Source{}, sut("image: 'tierloop-test:"+unique+"', pull_policy: never")+
		"  z: {image: 'tierloop-test:"+unique+"', build: {context: "+dir+", dockerfile: Containerfile, target: wanted, args: {WORD: "+unique+"}}}\n"+
		"  inline: {build: {dockerfile_inline: \"FROM scratch\\nLABEL word=inline-"+unique+"\"}}")
	var progress strings.Builder
	ids, err := p.Images(ctx, eng, "own", &progress)
	if err != nil {
		t.Fatalf("%v\n%s", err, &progress)
	}
	for service, want := range map[string]string{SUT: unique, "z": unique, "inline": "inline-" + unique} {
		built, err := eng.Image(ctx, ids[service])
		if err != nil || built.Config.Labels["word"] != want || p.model.Services[service].Image != ids[service] {
			t.Errorf("%s has image %+v (%v), want one labelled %s", service, built.Config, err, want)
		}
		defer func() { _ = eng.RemoveImage(ctx, ids[service]) }()
	}
	if ids[Runner] != "own" {
		t.Errorf("the runner has image %s", ids[Runner])
	}

	p, _ = layout(t, Source{}, sut("image: 'tierloop-test:absent', pull_policy: never"))
	if _, err := p.Images(ctx, eng, "own", io.Discard); exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), "tierloop-test:absent is not on the engine") {
		t.Errorf("a missing image: %v", err)
	}
	p, _ = layout(t, Source{}, sut("build: {dockerfile_inline: NONSENSE}"))
	if _, err := p.Images(ctx, eng, "own", io.Discard); err == nil || !strings.Contains(err.Error(), "cannot build gps-denied-onboard") {
		t.Errorf("a broken build: %v", err)
	}
}
