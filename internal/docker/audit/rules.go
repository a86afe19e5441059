package audit

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"tierloop/internal/docker/compose"
	"tierloop/internal/fc"
)

var (
	harnessNames = strings.Join(append([]string{compose.Runner}, compose.Peers()...), "|")

	harnessHost  = regexp.MustCompile(`(?i)(?:^|[^\w-])(` + harnessNames + `)(?:$|[^\w-])`)
	harnessImage = regexp.MustCompile(`(?i)(?:^|/)(?:tierloop(?:-[\w.-]+)?|ardupilot-sitl|` + harnessNames + `)(?:[:@][^/]*)?$`)
	program      = regexp.MustCompile(`(?:^|[\s/"'=])tierloop(?:-linux-\w+)?(?:$|[\s"':,@])`)
	subcommand   = regexp.MustCompile(`^serve (?:sat|placeholder|gcs|` + strings.Join(fc.Names(), "|") + `)\b`)
	testSwitch   = regexp.MustCompile(`^(?:PLACEHOLDER_\w+|TIERLOOP_\w+|E2E_\w+|RUN_REPLAY_E2E)$`)
	baseImage    = regexp.MustCompile(`(?im)^\s*FROM\s+(?:--\S+\s+)*(\S+)`)
	comment      = regexp.MustCompile(`(?m)^\s*#.*$`)
)

func (r *Report) checkProject(project *types.Project, key keyFinder) {
	for name, network := range project.Networks {
		r.find(name == compose.Network || strings.HasSuffix(network.Name, compose.Network), "networks.%s is the test network", name)
	}
	for name, s := range project.Services {
		at := "services." + name
		r.find(compose.IsHarness(name), "%s is a service of the harness", at)
		r.find(harnessImage.MatchString(s.Image), "%s.image is an image of the harness, %s", at, s.Image)

		aliases := []string{s.Hostname, s.ContainerName}
		for _, network := range s.Networks {
			if network != nil {
				aliases = append(aliases, network.Aliases...)
			}
		}
		for _, alias := range aliases {
			r.find(isHarnessHost(alias), "%s answers to the harness's name %s", at, alias)
		}
		for key, entries := range map[string][]string{"links": s.Links, "external_links": s.ExternalLinks, "extra_hosts": slices.Collect(maps.Keys(s.ExtraHosts))} {
			for _, entry := range entries {
				for host := range strings.SplitSeq(entry, ":") { // a link is SERVICE or SERVICE:ALIAS
					r.find(isHarnessHost(host), "%s.%s has the harness's name %s", at, key, host)
				}
			}
		}

		command := strings.Join(slices.Concat(s.Entrypoint, s.Command), " ")
		r.find(program.MatchString(command) || subcommand.MatchString(command), "%s runs tierloop", at)
		r.findHost(at+".command", command)
		for variable, value := range s.Environment {
			r.find(testSwitch.MatchString(variable), "%s.environment.%s is a test switch", at, variable)
			if value != nil {
				r.findHost(at+".environment."+variable, *value)
			}
		}
		for _, v := range s.Volumes {
			source := compose.HostPath(project, v)
			r.find(program.MatchString(filepath.Base(source)), "%s.volumes mounts tierloop, %s", at, source)
		}
		if s.Build != nil {
			r.checkBuild(at+".build", s.Build, key)
		}
	}
}

// isHarnessHost ignores case, as a resolver does.
func isHarnessHost(name string) bool { return compose.IsHarness(strings.ToLower(name)) }

// findHost prints the name and not the value, which may hold a password.
func (r *Report) findHost(at, value string) {
	if match := harnessHost.FindStringSubmatch(value); match != nil {
		r.find(true, "%s points at the harness's %s", at, match[1])
	}
}

func (r *Report) checkBuild(at string, build *types.BuildConfig, key keyFinder) {
	for name, value := range build.Args {
		r.find(testSwitch.MatchString(name), "%s.args.%s is a test switch", at, name)
		r.find(value != nil && harnessImage.MatchString(*value), "%s.args.%s is an image of the harness", at, name)
	}
	dockerfile := build.DockerfileInline
	if dockerfile == "" {
		if !filepath.IsAbs(build.Context) {
			r.Outside = append(r.Outside, at+".context is remote")
			return
		}
		path := build.Dockerfile
		if !filepath.IsAbs(path) {
			path = filepath.Join(build.Context, path)
		}
		content, err := os.ReadFile(path)
		if err != nil {
			r.Unchecked = append(r.Unchecked, at+": "+err.Error())
		}
		dockerfile = string(content)
		key.in(r, at, dockerfile) // an inline one is among the service's settings
	}
	for _, from := range baseImage.FindAllStringSubmatch(dockerfile, -1) {
		r.find(harnessImage.MatchString(from[1]), "%s starts from an image of the harness, %s", at, from[1])
	}
	r.find(program.MatchString(comment.ReplaceAllString(dockerfile, "")), "%s puts tierloop into the image", at)
}
