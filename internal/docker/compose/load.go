package compose

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/sirupsen/logrus"

	"tierloop/e2e/docker"
	"tierloop/internal/base/exit"
	"tierloop/internal/fc"
)

const (
	projectName = "tierloop"
	maxFileSize = 4 << 20
)

// Substitute resolves the ${...} in one value.
type Substitute func(text string, variable func(string) (string, bool)) (string, error)

// Source says what to load.
type Source struct {
	// Files are laid over the built-in file. Relative paths in them, and the
	// .env file, are those of the first one's folder.
	Files      []string
	Profiles   []string
	Env        map[string]string // over the process's variables; RUN_ID belongs here
	Substitute Substitute        // nil takes Compose's rule, where unset means empty
	// Reserved are the variables that the caller gives the SUT, over any that a file sets.
	Reserved []string
	Tier2    bool // the SUT runs elsewhere
	// Hold returns a new tag, which the caller removes when its run ends. Without
	// it, an image may be lost when its name moves.
	Hold func() (string, error)
}

// Load reads and checks a stack. Its errors are usage errors.
func Load(ctx context.Context, source Source) (*Project, error) {
	builtIn := []types.ConfigFile{{Filename: docker.ComposeFile}}
	if source.Tier2 {
		builtIn = append(builtIn, types.ConfigFile{Filename: docker.Tier2File})
	}
	for i, file := range builtIn {
		var err error
		if builtIn[i].Content, err = docker.Files.ReadFile(file.Filename); err != nil {
			return nil, err
		}
	}
	builtIn[0].Content = withControllers(builtIn[0].Content)
	passkey, err := docker.Files.ReadFile(docker.PasskeyFile)
	if err != nil {
		return nil, err
	}
	source.Env = maps.Collect(maps.All(source.Env))
	source.Env["HARNESS_PULL_POLICY"] = types.PullPolicyMissing // for a user's image in a service of ours
	source, unset := tolerate(source)
	// On Tier-2 a user's file may describe a SUT that has no image left. Layout checks what matters.
	consistent := !source.Tier2
	load := func() (*types.Project, error) {
		return read(ctx, source, builtIn, func(o *loader.Options) {
			o.SkipConsistencyCheck = !consistent
			o.SkipValidation = len(source.Files) == 0 // compiling the schema takes longer than the rest
		})
	}
	refuse := func(found problems) error {
		return exit.Errorf(exit.Usage, "cannot run the stack of %s:\n  %s", strings.Join(source.Files, ", "), strings.Join(found, "\n  "))
	}
	model, err := load()
	if err != nil {
		// Compose calls a network_mode on the SUT a clash with our networks key, which the user never wrote.
		consistent = false
		if model, again := load(); again == nil && model.Services[SUT].NetworkMode != "" {
			return nil, refuse((&Project{model: model}).checkIsolation())
		}
		return nil, unset.explain(err)
	}
	if found := unset.used(model, load); len(found) > 0 {
		return nil, refuse(found)
	}
	p := &Project{model: model, passkey: passkey, hold: source.Hold, pinned: map[string]string{}}
	p.takeOver(source.Tier2)
	p.model = p.model.WithoutUnnecessaryResources()

	if problems := slices.Concat(p.checkKeys(), p.checkFiles(), p.checkHarness(source.Tier2), p.checkIsolation()); len(problems) > 0 {
		return nil, refuse(problems)
	}
	p.override()
	if sut, ok := p.model.Services[SUT]; ok && len(source.Files) > 0 {
		return p, p.noticeReserved(ctx, source, builtIn, sut.Environment)
	}
	return p, nil
}

// withControllers gives a service to each flight controller that the built-in file does not name.
func withControllers(file []byte) []byte {
	for _, c := range fc.All() {
		if heading := "\n  " + c.Service + ":\n"; !bytes.Contains(file, []byte(heading)) {
			service := heading + "    <<: *keyed\n    command: [serve, " + c.Name + ", --listen, 0.0.0.0, --token-file, /control/token]"
			file = bytes.Replace(file, []byte("\nservices:"), []byte("\nservices:"+service), 1)
		}
	}
	return file
}

func (p *Project) noticeReserved(ctx context.Context, source Source, builtIn []types.ConfigFile, env types.MappingWithEquals) error {
	source.Files, source.Env = nil, p.model.Environment
	plain, err := read(ctx, source, builtIn, func(o *loader.Options) { o.SkipValidation = true })
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(slices.Values(source.Reserved)) {
		if env[name] != nil && !reflect.DeepEqual(env[name], plain.Services[SUT].Environment[name]) {
			p.Notices = append(p.Notices, fmt.Sprintf("services.%s.environment.%s gives way to the configuration's value: set it in sut.env instead", SUT, name))
		}
	}
	return nil
}

// Read loads Compose files as they stand, with every profile, and checks nothing.
// It also names the variables that have no value, for which it has put numbers.
func Read(ctx context.Context, source Source, options ...func(*loader.Options)) (*types.Project, []string, error) {
	source.Profiles = []string{"*"}
	source, unset := tolerate(source)
	source.Env = maps.Collect(maps.All(source.Env))
	for {
		model, err := read(ctx, source, nil, options...)
		// An env_file has its own ${NAME:?}, which Substitute never sees.
		if required, ok := errors.AsType[*template.MissingRequiredError](err); ok && source.Env[required.Variable] == "" {
			source.Env[required.Variable], unset.errs[required.Variable] = "1", err
		} else if err != nil {
			return nil, nil, unset.explain(err)
		} else {
			return model, unset.names(), nil
		}
	}
}

func read(ctx context.Context, source Source, files []types.ConfigFile, options ...func(*loader.Options)) (_ *types.Project, err error) {
	defer func() { err = exit.With(exit.Usage, err) }()
	logrus.SetLevel(logrus.ErrorLevel) // compose-go's warnings are for Compose's users

	details := types.ConfigDetails{ConfigFiles: files, WorkingDir: "/", Environment: types.NewMapping(os.Environ())}
	maps.Copy(details.Environment, source.Env)
	for i, name := range source.Files {
		name, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(name); err != nil {
			return nil, fmt.Errorf("cannot read Compose file: %w", err)
		} else if !info.Mode().IsRegular() || info.Size() > maxFileSize {
			return nil, fmt.Errorf("%s is not a Compose file: want a regular file of at most %d MiB", name, maxFileSize>>20)
		}
		details.ConfigFiles = append(details.ConfigFiles, types.ConfigFile{Filename: name})
		if i == 0 {
			details.WorkingDir = filepath.Dir(name)
		}
	}
	dotEnv := filepath.Join(details.WorkingDir, ".env")
	if info, err := os.Stat(dotEnv); err == nil && !info.IsDir() && len(source.Files) > 0 {
		defaults, err := dotenv.GetEnvFromFile(details.Environment, []string{dotEnv})
		if err != nil {
			return nil, err
		}
		details.Environment.Merge(defaults)
	}
	return loader.LoadWithContext(ctx, details, append(options, loader.WithDiscardEnvFiles, func(o *loader.Options) {
		o.SetProjectName(projectName, true)
		o.Profiles = source.Profiles
		if source.Substitute != nil {
			o.Interpolate.Substitute = func(text string, variable template.Mapping) (string, error) { return source.Substitute(text, variable) }
		}
	})...)
}

// takeOver removes what the built-in file has only for plain Compose.
func (p *Project) takeOver(tier2 bool) {
	p.edit(Runner, func(s *types.ServiceConfig) {
		s.Build, s.WorkingDir = nil, ""
		s.Command = []string{"internal", "worker"}
		s.Volumes = slices.DeleteFunc(s.Volumes, func(v types.ServiceVolumeConfig) bool {
			return slices.Contains([]string{inputDir, expectedDir, CheckoutDir, EngineSocket}, v.Target)
		})
		maps.DeleteFunc(s.DependsOn, func(name string, _ types.ServiceDependency) bool { return name == SUT || IsHarness(name) })
	})
	if tier2 { // a user's file may have named it again
		delete(p.model.Services, SUT)
	}
}

// override drops the keys that most files have, but that a test stack cannot keep.
func (p *Project) override() {
	for _, name := range p.model.ServiceNames() {
		p.edit(name, func(s *types.ServiceConfig) {
			notice := func(key, why string) { p.Notices = append(p.Notices, fmt.Sprintf("services.%s.%s %s", name, key, why)) }
			if len(s.Ports) > 0 {
				notice("ports", "are not published: the stack is isolated, and runs side by side with others")
			}
			if s.ContainerName != "" {
				notice("container_name", "is only a name in the network: containers are named by run")
			}
			if s.Restart != "" && s.Restart != types.RestartPolicyNo {
				notice("restart", "is turned off: a crash must show")
			}
			if s.Deploy != nil && s.Deploy.RestartPolicy != nil {
				notice("deploy.restart_policy", "is turned off: a crash must show")
			}
			if s.Develop != nil {
				notice("develop", "has no effect, as under docker compose up without --watch")
			}
			if needed, ok := p.model.Services[SUT].DependsOn[name]; ok && needed.Condition != types.ServiceConditionCompletedSuccessfully && !onTestNetwork(*s) {
				p.Notices = append(p.Notices, fmt.Sprintf("services.%s is not on %s, so the SUT, which depends on it, cannot reach it: add networks: [%[2]s]", name, Network))
			}
			if name != SUT && len(s.Networks) > 1 && onTestNetwork(*s) && !p.enclosed(*s) {
				notice("networks", "has a way out and is in reach of the SUT: whatever it relays is not isolated")
			}
		})
	}
}
