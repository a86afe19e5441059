package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/compose-spec/compose-go/v2/types"

	"tierloop/e2e/docker"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/disk"
	"tierloop/internal/docker/compose"
	"tierloop/internal/evidence/scan"
)

// maxKeyFile is how much of each file is read: all of a key or a configuration,
// and little of a map or a model.
const maxKeyFile = 1 << 20

// keyFinder looks for the TEST ONLY passkey, in any encoding.
type keyFinder struct{ *scan.Matcher }

func newKeyFinder() (keyFinder, error) {
	file, err := docker.Files.ReadFile(docker.PasskeyFile)
	if err != nil {
		return keyFinder{}, err
	}
	key, err := mavlink.ParseKey(file)
	return keyFinder{scan.New([]scan.Secret{{Label: "passkey", Value: key[:]}})}, err
}

func (k keyFinder) in(r *Report, at, text string) {
	_, hits := k.Redact(text)
	r.find(len(hits) > 0, "%s holds the TEST ONLY passkey", at)
}

func (k keyFinder) check(ctx context.Context, r *Report, project *types.Project) {
	objects := map[string]types.FileObjectConfig{}
	for name, secret := range project.Secrets {
		objects["secrets."+name] = types.FileObjectConfig(secret)
	}
	for name, config := range project.Configs {
		objects["configs."+name] = types.FileObjectConfig(config)
	}
	for at, object := range objects {
		_, set := project.Environment[object.Environment]
		switch {
		case bool(object.External):
			r.Outside = append(r.Outside, at+" is external")
		case object.File != "":
			k.inTree(ctx, r, at, object.File)
		case object.Environment != "" && !set && object.Content == "":
			r.Unchecked = append(r.Unchecked, fmt.Sprintf("%s: %s is not set", at, object.Environment))
		default:
			k.in(r, at, object.Content)
		}
	}
	for name, s := range project.Services {
		at := "services." + name
		settings, _ := json.Marshal(s) // what was read from YAML has a JSON form
		k.in(r, at, string(settings))
		for _, v := range s.Volumes {
			source := compose.HostPath(project, v)
			if source == "" {
				continue
			}
			// A folder of the machine, such as /dev or /var/log, is not ours to walk.
			below, _ := filepath.Rel(project.WorkingDir, source)
			if info, err := os.Stat(source); err == nil && (info.Mode().IsRegular() || filepath.IsLocal(below)) {
				k.inTree(ctx, r, at+".volumes", source)
			} else {
				r.Outside = append(r.Outside, fmt.Sprintf("%s.volumes: %s", at, source))
			}
		}
	}
}

func (k keyFinder) inTree(ctx context.Context, r *Report, at, root string) {
	unchecked := func(err error) {
		if err != nil {
			r.Unchecked = append(r.Unchecked, fmt.Sprintf("%s: %v", at, err))
		}
	}
	resolved, err := filepath.EvalSymlinks(root)
	if err != nil {
		unchecked(err)
		return
	}
	unchecked(filepath.WalkDir(resolved, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = disk.ReadStart(path, maxKeyFile)
			k.in(r, at+": "+path, string(content))
		}
		unchecked(err)
		return ctx.Err()
	}))
}
