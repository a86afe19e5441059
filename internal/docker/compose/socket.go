package compose

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// holdsEngineSocket reports whether a host path is, or is a folder above, a
// socket that controls containers.
func holdsEngineSocket(source string) bool {
	sockets := []string{EngineSocket, "/run/docker.sock", "/run/containerd/containerd.sock"}
	if named, ok := strings.CutPrefix(os.Getenv("DOCKER_HOST"), "unix://"); ok {
		sockets = append(sockets, named)
	}
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		sockets = append(sockets, filepath.Join(dir, "docker.sock"))
	}
	for _, path := range spellings(source) {
		if name := filepath.Base(path); strings.HasPrefix(name, "docker") && strings.Contains(name, ".sock") || name == "podman.sock" {
			return true
		}
		above := func(socket string) bool {
			below, err := filepath.Rel(path, socket)
			return err == nil && filepath.IsLocal(below)
		}
		if slices.ContainsFunc(sockets, func(socket string) bool { return slices.ContainsFunc(spellings(socket), above) }) {
			return true
		}
	}
	return false
}

func spellings(path string) []string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return []string{path, resolved}
	}
	return []string{path}
}
