package image

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/cespare/xxhash/v2"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"tierloop/internal/base/tarball"
)

// entry is a program or library copied from source or, with no source, a
// folder that anyone may write to.
type entry struct{ target, source string }

// tree is the content of one layer.
type tree []entry

// writeTar writes the same bytes for the same content.
func (t tree) writeTar(w io.Writer) error {
	archive := tarball.NewWriter(w)
	made := map[string]bool{"/": true}
	var folder func(name string, mode int64)
	folder = func(name string, mode int64) {
		if !made[name] {
			made[name] = true
			folder(path.Dir(name), 0o755)
			archive.Add(tar.Header{Typeflag: tar.TypeDir, Name: name[1:] + "/", Mode: mode}, nil)
		}
	}
	for _, e := range t {
		if target := path.Clean("/" + e.target); e.source == "" {
			folder(target, 0o777)
		} else {
			folder(path.Dir(target), 0o755)
			archive.File(tar.Header{Name: target[1:], Mode: 0o755}, e.source)
		}
	}
	return archive.Close()
}

// name tags the content and its settings. Every run pays for this hash, and
// it only has to tell one build from the next, so it is a fast one.
func (t tree) name(repository string, settings any) (string, error) {
	hash := xxhash.New()
	if err := json.NewEncoder(hash).Encode(settings); err != nil {
		return "", err
	}
	err := t.writeTar(hash)
	return fmt.Sprintf("%s:%016x", repository, hash.Sum64()), err
}

// archive returns a writer of what docker load reads. It holds no time, so
// two runs that make an image at once make the same one.
func (t tree) archive(ref, arch string, settings ocispec.ImageConfig) func(io.Writer) error {
	return func(w io.Writer) error {
		layer := digest.SHA256.Digester()
		var size counter
		if err := t.writeTar(io.MultiWriter(layer.Hash(), &size)); err != nil {
			return err
		}
		config, configErr := json.Marshal(ocispec.Image{
			Platform: ocispec.Platform{OS: "linux", Architecture: arch},
			Config:   settings,
			RootFS:   ocispec.RootFS{Type: "layers", DiffIDs: []digest.Digest{layer.Digest()}},
		})
		manifest, manifestErr := json.Marshal([]struct {
			Config           string
			RepoTags, Layers []string
		}{{"config.json", []string{ref}, []string{"layer.tar"}}})
		archive := tarball.NewWriter(w)
		archive.Bytes(tar.Header{Name: "config.json", Mode: 0o644}, config)
		archive.Bytes(tar.Header{Name: "manifest.json", Mode: 0o644}, manifest)
		archive.Add(tar.Header{Name: "layer.tar", Mode: 0o644, Size: int64(size)}, t.writeTar)
		return errors.Join(configErr, manifestErr, archive.Close())
	}
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
