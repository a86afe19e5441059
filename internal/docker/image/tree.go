package image

import (
	"archive/tar"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// entry is a program or library copied from source or, with no source, a
// folder that anyone may write to.
type entry struct{ target, source string }

// tree is the content of one layer.
type tree []entry

// writeTar writes the same bytes for the same content.
func (t tree) writeTar(w io.Writer) error {
	archive := tar.NewWriter(w)
	made := map[string]bool{"/": true}
	var folder func(name string, mode int64) error
	folder = func(name string, mode int64) error {
		if made[name] {
			return nil
		}
		made[name] = true
		if err := folder(path.Dir(name), 0o755); err != nil {
			return err
		}
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name[1:] + "/", Mode: mode})
	}
	for _, e := range t {
		target := path.Clean("/" + e.target)
		if e.source == "" {
			if err := folder(target, 0o777); err != nil {
				return err
			}
			continue
		}
		if err := folder(path.Dir(target), 0o755); err != nil {
			return err
		}
		if err := addProgram(archive, strings.TrimPrefix(target, "/"), e.source); err != nil {
			return err
		}
	}
	return archive.Close()
}

func addProgram(archive *tar.Writer, name, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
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
		archive := tar.NewWriter(w)
		err := addJSON(archive, "config.json", ocispec.Image{
			Platform: ocispec.Platform{OS: "linux", Architecture: arch},
			Config:   settings,
			RootFS:   ocispec.RootFS{Type: "layers", DiffIDs: []digest.Digest{layer.Digest()}},
		})
		if err != nil {
			return err
		}
		err = addJSON(archive, "manifest.json", []struct {
			Config           string
			RepoTags, Layers []string
		}{{"config.json", []string{ref}, []string{"layer.tar"}}})
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: "layer.tar", Mode: 0o644, Size: int64(size)}); err != nil {
			return err
		}
		if err := t.writeTar(archive); err != nil {
			return err
		}
		return archive.Close()
	}
}

func addJSON(archive *tar.Writer, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err = archive.Write(data)
	return err
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
