package hnsw_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"tierloop/internal/data/hnsw"
	"tierloop/internal/test/testenv"
)

// python is Debian's, which has python3-faiss.
const python = "/usr/bin/python3"

type finding struct {
	Type                          string
	Count, Levels                 int
	Recall                        float64
	SameVectors, SameBytes, Grows bool
}

// clustered returns points in tight, far-apart clusters, one cluster after
// another: the order in which a plain nearest-neighbour graph falls apart.
func clustered(seed uint64, count, clusters, dimension int) [][]float32 {
	spread := rand.New(rand.NewPCG(seed, 0))
	vectors := make([][]float32, count)
	for i := range vectors {
		centre := rand.New(rand.NewPCG(uint64(i*clusters/count), 99))
		for range dimension {
			vectors[i] = append(vectors[i], float32(centre.NormFloat64()+0.1*spread.NormFloat64()))
		}
	}
	return vectors
}

func askFAISS(t *testing.T, vectors, queries [][]float32) finding {
	t.Helper()
	if err := exec.Command(python, "-c", "import faiss").Run(); err != nil {
		testenv.Missing(t, "python3-faiss is not installed: %v", err)
	}
	index, err := hnsw.Build(t.Context(), vectors, 0)
	if err != nil {
		t.Fatal(err)
	}
	files := make([]bytes.Buffer, 3)
	err = errors.Join(index.WriteFAISS(&files[0]),
		binary.Write(&files[1], binary.LittleEndian, slices.Concat(vectors...)),
		binary.Write(&files[2], binary.LittleEndian, slices.Concat(queries...)))
	cmd := exec.Command(python, "testdata/check.py")
	for _, file := range files {
		path := filepath.Join(t.TempDir(), "file")
		cmd.Args, err = append(cmd.Args, path), errors.Join(err, os.WriteFile(path, file.Bytes(), 0o600))
	}
	cmd.Stderr = t.Output()
	out, failed := cmd.Output()
	var f finding
	if err := errors.Join(err, failed, json.Unmarshal(out, &f)); err != nil {
		t.Fatal(err)
	}
	t.Logf("%+v", f)
	if f.Type != "IndexHNSWFlat" || f.Count != len(vectors) || !f.SameVectors || !f.SameBytes || !f.Grows {
		t.Errorf("FAISS found %+v", f)
	}
	return f
}

func TestFAISSFindsTheNearestAmongClusteredVectors(t *testing.T) {
	t.Parallel()
	clusters, dimension := 25, 64
	if testenv.Full() {
		clusters, dimension = 100, 256
	}
	if f := askFAISS(t, clustered(1, 100*clusters, clusters, dimension), clustered(2, 500, clusters, dimension)); f.Recall < 0.95 || f.Levels < 2 {
		t.Errorf("recall@10 is %.3f on %d levels, want at least 0.95 on several", f.Recall, f.Levels)
	}
}

func TestFAISSOpensTinyIndexes(t *testing.T) {
	t.Parallel()
	for _, count := range []int{1, 40} {
		if f := askFAISS(t, clustered(1, count, 1, 255), clustered(2, 5, 1, 255)); f.Recall != 1 {
			t.Errorf("%d vectors: recall %g", count, f.Recall)
		}
	}
}
