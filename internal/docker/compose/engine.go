package compose

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/system"

	"tierloop/internal/base/exit"
	"tierloop/internal/docker/engine"
)

// CheckEngine returns an error for what would keep a service from starting on
// this engine, and warnings for what the engine would accept and not apply.
func (p *Project) CheckEngine(ctx context.Context, eng *engine.Engine) (warnings []string, err error) {
	if found := p.checkAPI(eng.Speaks); len(found) > 0 {
		return nil, exit.Errorf(exit.Usage, "the engine speaks API %s, and would ignore or refuse:\n  %s", eng.APIVersion(), strings.Join(found, "\n  "))
	}
	// The answer is slow, and most stacks do not need it.
	info := sync.OnceValue(func() (info system.Info) {
		info, err = eng.Info(ctx)
		return info
	})
	missing, warnings := p.checkMachine(info, eng.SharesFiles())
	if err != nil {
		return nil, err
	} else if len(missing) > 0 {
		return warnings, fmt.Errorf("the engine's machine lacks what the stack needs:\n  %s", strings.Join(missing, "\n  "))
	}
	return warnings, nil
}

// checkAPI refuses keys that came after the engine's version.
func (p *Project) checkAPI(speaks func(apiVersion string) bool) (found problems) {
	for _, name := range p.model.ServiceNames() {
		s := p.model.Services[name]
		needs := func(used bool, key, api, release string) {
			found.add(used && !speaks(api), "services.%s.%s needs Docker Engine %s: upgrade, or remove it", name, key, release)
		}
		needs(len(s.Annotations) > 0, "annotations", "1.43", "24")
		needs(s.HealthCheck != nil && s.HealthCheck.StartInterval != nil, "healthcheck.start_interval", "1.44", "25")
		for i, key := range s.NetworksByPriority() {
			needs(i > 0 && s.Networks[key] != nil && s.Networks[key].MacAddress != "", "networks."+key+".mac_address", "1.44", "25")
		}
		for i, v := range s.Volumes {
			needs(v.Volume != nil && v.Volume.Subpath != "", fmt.Sprintf("volumes[%d].volume.subpath", i), "1.45", "26")
		}
		needs(slices.ContainsFunc(resources(s).DeviceRequests, isCDI), "devices, with a CDI name,", "1.44", "25")
	}
	return found
}

func isCDI(r container.DeviceRequest) bool { return r.Driver == "cdi" }

// checkMachine returns what the engine's machine lacks, and what it may not apply.
// It looks for devices only if the engine is local.
func (p *Project) checkMachine(info func() system.Info, local bool) (missing, warnings problems) {
	for _, name := range p.model.ServiceNames() {
		s := p.model.Services[name]
		at, r := "services."+name, resources(s)
		// A name with a dot is a containerd shim, which needs no entry.
		if s.Runtime != "" && !strings.Contains(s.Runtime, ".") {
			runtimes := slices.Sorted(maps.Keys(info().Runtimes))
			missing.add(!slices.Contains(runtimes, s.Runtime), "%s.runtime is %s, and the engine has only %s: install it, or remove the key", at, s.Runtime, strings.Join(runtimes, ", "))
		}
		for _, d := range r.Devices {
			_, err := os.Stat(d.PathOnHost)
			// Docker Desktop's devices are those of its virtual machine.
			missing.add(local && errors.Is(err, fs.ErrNotExist) && info().OperatingSystem != "Docker Desktop", "%s.devices: there is no %s: connect it, or remove the entry", at, d.PathOnHost)
		}
		for _, request := range r.DeviceRequests {
			_, nvidia := info().Runtimes["nvidia"]
			missing.add(isCDI(request) && len(info().CDISpecDirs) == 0, "%s asks for CDI devices, which the engine has turned off: set features.cdi in daemon.json", at)
			// The engine does not say whether it has the hook that would do without the runtime.
			warnings.add(!isCDI(request) && !nvidia, "%s asks for a GPU, and the engine has no nvidia runtime: it may not start without the NVIDIA Container Toolkit", at)
		}
		limit := func(set bool, what string, applies func(system.Info) bool) {
			warnings.add(set && (info().CgroupDriver == "none" || !applies(info())),
				"%s has a limit on %s, which this engine cannot apply: see the warnings of docker info", at, what)
		}
		limit(r.Memory != 0, "memory", func(i system.Info) bool { return i.MemoryLimit })
		limit(r.MemorySwap > 0, "swap", func(i system.Info) bool { return i.SwapLimit })
		limit(r.NanoCPUs != 0 || r.CPUQuota > 0, "CPU time", func(i system.Info) bool { return i.CPUCfsQuota })
		limit(r.CpusetCpus != "", "its cores", func(i system.Info) bool { return i.CPUSet })
		limit(r.PidsLimit != nil && *r.PidsLimit > 0, "processes", func(i system.Info) bool { return i.PidsLimit })
	}
	return missing, warnings
}
