package compose

import (
	"cmp"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
)

// File is a secret or a config, as one container sees it.
type File struct {
	Target  string
	Source  string // a file of the user's, or else
	Content []byte
	// Shared content is the same for every container and readable by all.
	Shared   bool
	UID, GID int
	Mode     int64
}

func (t translator) mount(s types.ServiceConfig, host *container.HostConfig) {
	for _, entry := range s.Tmpfs {
		if host.Tmpfs == nil {
			host.Tmpfs = map[string]string{}
		}
		target, options, _ := strings.Cut(entry, ":")
		host.Tmpfs[target] = options
	}
	for _, from := range s.VolumesFrom {
		other, outside := strings.CutPrefix(from, types.ContainerPrefix)
		if !outside {
			other = t.name(from)
		}
		host.VolumesFrom = append(host.VolumesFrom, other)
	}
	for _, v := range s.Volumes {
		m := mount.Mount{Type: mount.Type(v.Type), Source: v.Source, Target: v.Target, ReadOnly: v.ReadOnly, Consistency: mount.Consistency(v.Consistency)}
		switch v.Type {
		case types.VolumeTypeBind:
			// Only the older form of a bind creates a missing folder, or relabels one.
			if v.Bind == nil || v.Bind.CreateHostPath || v.Bind.SELinux != "" {
				host.Binds = append(host.Binds, v.String())
				continue
			}
			m.BindOptions = &mount.BindOptions{Propagation: mount.Propagation(v.Bind.Propagation)}
		case types.VolumeTypeVolume:
			if v.Source != "" {
				m.Source = t.volume(v.Source)
			}
			if v.Volume != nil {
				m.VolumeOptions = &mount.VolumeOptions{NoCopy: v.Volume.NoCopy, Subpath: v.Volume.Subpath}
			}
		case types.VolumeTypeTmpfs:
			if v.Tmpfs != nil {
				m.TmpfsOptions = &mount.TmpfsOptions{SizeBytes: int64(v.Tmpfs.Size), Mode: os.FileMode(v.Tmpfs.Mode)}
			}
		}
		host.Mounts = append(host.Mounts, m)
	}
}

func (p *Project) files(s types.ServiceConfig) (files []File) {
	for _, use := range s.Secrets {
		file := p.file(types.FileReferenceConfig(use), types.FileObjectConfig(p.model.Secrets[use.Source]), secretsDir)
		if use.Source == PasskeySecret {
			file.Source, file.Content, file.Shared = "", p.passkey, use.UID == "" && use.GID == "" && use.Mode == nil
		}
		files = append(files, file)
	}
	for _, use := range s.Configs {
		files = append(files, p.file(types.FileReferenceConfig(use), types.FileObjectConfig(p.model.Configs[use.Source]), "/"))
	}
	return files
}

func (p *Project) file(use types.FileReferenceConfig, object types.FileObjectConfig, dir string) File {
	file := File{Target: cmp.Or(use.Target, use.Source), Source: object.File, Content: []byte(object.Content), Mode: 0o444}
	if !path.IsAbs(file.Target) {
		file.Target = path.Join(dir, file.Target)
	}
	// checkFiles has refused what is not a number.
	file.UID, _ = strconv.Atoi(use.UID)
	file.GID, _ = strconv.Atoi(use.GID)
	if use.Mode != nil {
		file.Mode = int64(*use.Mode)
	}
	return file
}

// checkFiles refuses secrets and configs that would reach a container empty, or not as asked.
func (p *Project) checkFiles() (found problems) {
	check := func(section string, s types.ServiceConfig, use types.FileReferenceConfig, object types.FileObjectConfig) {
		for _, id := range []string{use.UID, use.GID} {
			_, err := strconv.ParseUint(cmp.Or(id, "0"), 10, 31)
			found.add(err != nil, "services.%s.%s: uid and gid must be numbers, not %q", s.Name, section, id)
		}
		if section == "secrets" && use.Source == PasskeySecret {
			return
		}
		if _, set := p.model.Environment[object.Environment]; object.Environment != "" {
			found.add(!set && object.Content == "", "%s.%s.environment names %s, which is not set", section, use.Source, object.Environment)
		}
		if object.File != "" {
			_, err := os.Stat(object.File)
			found.add(err != nil, "%s.%s.file: %v", section, use.Source, err)
			found.add(use.UID != "" || use.GID != "" || use.Mode != nil,
				"services.%s.%s: uid, gid and mode do not apply to %s, a file that is mounted as it is: remove them", s.Name, section, use.Source)
		}
	}
	for _, name := range p.model.ServiceNames() {
		s := p.model.Services[name]
		for _, use := range s.Secrets {
			check("secrets", s, types.FileReferenceConfig(use), types.FileObjectConfig(p.model.Secrets[use.Source]))
		}
		for _, use := range s.Configs {
			check("configs", s, types.FileReferenceConfig(use), types.FileObjectConfig(p.model.Configs[use.Source]))
		}
	}
	return found
}
