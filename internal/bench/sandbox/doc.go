// Package sandbox makes what a SUT sees of a bench: a root file system whose
// writes go to scratch space, a /dev with little but the GPU, and a network of
// its own. It also checks, from inside, that a process is in them. Linux only.
package sandbox

// Seen is what was confirmed of a process, besides that it has the sandbox's
// network and no capability that leads out.
type Seen struct {
	Writable []string `json:"writable_paths"` // all other writes go to scratch space, or fail
	Devices  []string `json:"devices"`        // besides null, zero, full, random, urandom and tty
	OwnIPC   bool     `json:"own_ipc"`
}
