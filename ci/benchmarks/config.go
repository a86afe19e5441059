package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func benchConfig(b *B) {
	for _, limits := range []int{1, 1000} {
		var text strings.Builder
		text.WriteString("sut:\n  image: nav:${run.build_kind}\nlimits:\n  FT-P-12:\n")
		for i := range limits {
			fmt.Fprintf(&text, "    measurement_%d: {min: 1, max: 2}\n", i)
		}
		file := filepath.Join(b.Dir, "tierloop.yaml")
		check(os.WriteFile(file, []byte(text.String()), 0o644))
		for _, command := range []string{"list", "config explain"} {
			times := b.time(append(strings.Fields(command), "--config", file)...)
			Within(fmt.Sprintf("`%s`, with a file of %d lines", command, limits+4), times, 100*time.Millisecond)
		}
	}
}
