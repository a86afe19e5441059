package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func benchAudit(b *B) {
	for _, services := range []int{5, b.Size(500)} {
		var text strings.Builder
		text.WriteString("services:\n")
		for i := range services {
			fmt.Fprintf(&text, "  s%d:\n    image: app:%d\n    command: run --id %d\n    environment: {A: one, B: two}\n    ports: ['%d:80']\n", i, i, i, 8000+i)
		}
		file := filepath.Join(b.Dir, "compose.yaml")
		check(os.WriteFile(file, []byte(text.String()), 0o644))
		Within(fmt.Sprintf("`audit` of a stack of %d services", services), b.time("audit", file), time.Second)
	}
}
