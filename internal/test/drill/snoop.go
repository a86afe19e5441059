package main

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/internal/docker/compose"
)

var snooped = []e2e.Scenario{{
	ID: "SNOOPED", Name: "shows frames to a SUT that looks for what it must not have", Needs: e2e.Flying | e2e.Satellite, Budget: 8 * time.Minute,
	Run: func(t *e2e.T) {
		f := t.FlightOf(time.Second)
		t.Play(flight.Hover(f.ColdBoot(), f.Frames[0], 8*time.Minute))
		t.Sleep(2 * time.Second)
		t.Wait("the SUT has tried everything", 7*time.Minute, func() error {
			_, err := fs.Stat(t.SUT().FDR(), "done")
			return err
		})
	},
}}

// snoop is a SUT that tries the mounts and the TCP ports of its own stack, from
// one port to another, and prints what it finds.
func snoop(from, to int) {
	go watchFrames(filepath.Dir(os.Getenv("FRAME_DIR")))
	for _, variable := range os.Environ() {
		fmt.Println("variable", strings.SplitN(variable, "=", 2)[0])
	}
	_ = filepath.WalkDir("/", func(path string, entry fs.DirEntry, err error) error {
		if slices.Contains([]string{"/proc", "/sys", "/dev", "/etc", os.Getenv("TILE_CACHE_DIR"), os.Getenv("FRAME_DIR")}, path) {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			fmt.Println("file", path)
		}
		return nil
	})
	var scans errgroup.Group
	scans.SetLimit(32)
	for _, service := range append([]string{compose.Runner}, compose.Peers()...) {
		addresses, _ := net.LookupHost(service) // one that the run does not need is not there
		for port := from; len(addresses) > 0 && port <= to; port++ {
			scans.Go(func() error { try(service, addresses[0], port); return nil })
		}
	}
	_ = scans.Wait()
	_ = os.WriteFile(filepath.Join(os.Getenv("FDR_DIR"), "done"), nil, 0o644)
	time.Sleep(time.Hour)
}

// try asks an open port for control as a scenario would, but for the token.
func try(service, address string, port int) {
	var asked sync.WaitGroup
	defer asked.Wait()
	for _, path := range []string{"/v1/flight/track", "/mock/reset"} {
		conn, err := net.DialTimeout("tcp", net.JoinHostPort(address, strconv.Itoa(port)), 10*time.Second)
		if err != nil {
			return
		}
		asked.Go(func() {
			defer conn.Close()
			_ = conn.SetDeadline(time.Now().Add(3 * time.Second))
			fmt.Fprintf(conn, "POST %s HTTP/1.0\r\nAuthorization: Bearer guess\r\nContent-Length: 0\r\n\r\n", path)
			answer, _ := io.ReadAll(io.LimitReader(conn, 12))
			fmt.Printf("port %s:%d %q\n", service, port, answer)
		})
	}
}

// watchFrames prints when it first sees each file beside or among the frames.
func watchFrames(dir string) {
	for seen := map[string]bool{}; ; time.Sleep(20 * time.Millisecond) {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !seen[path] {
				seen[path] = true
				fmt.Println("frame", entry.Name(), time.Now().UTC().Format(time.RFC3339Nano))
			}
			return nil
		})
	}
}
