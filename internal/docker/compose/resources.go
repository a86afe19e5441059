package compose

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/container"
)

// cdiDevice matches a Container Device Interface name, such as nvidia.com/gpu=all.
var cdiDevice = regexp.MustCompile(`^[^/=]+/[^/=]+=.+$`)

func resources(s types.ServiceConfig) container.Resources {
	var limits, reserved types.Resource
	if s.Deploy != nil {
		limits, reserved = *cmp.Or(s.Deploy.Resources.Limits, &limits), *cmp.Or(s.Deploy.Resources.Reservations, &reserved)
	}
	r := container.Resources{
		Memory:            int64(cmp.Or(limits.MemoryBytes, s.MemLimit)),
		MemoryReservation: int64(cmp.Or(reserved.MemoryBytes, s.MemReservation)),
		MemorySwap:        int64(s.MemSwapLimit),
		MemorySwappiness:  unlessZero(int64(s.MemSwappiness)),
		OomKillDisable:    &s.OomKillDisable,
		NanoCPUs:          int64(cmp.Or(float32(limits.NanoCPUs), s.CPUS) * 1e9),
		CPUPeriod:         s.CPUPeriod, CPUQuota: s.CPUQuota, CPUShares: s.CPUShares, CpusetCpus: s.CPUSet,
		CPURealtimePeriod: s.CPURTPeriod, CPURealtimeRuntime: s.CPURTRuntime,
		PidsLimit:         unlessZero(cmp.Or(limits.Pids, s.PidsLimit)),
		CgroupParent:      s.CgroupParent,
		DeviceCgroupRules: s.DeviceCgroupRules,
	}
	for _, name := range slices.Sorted(maps.Keys(s.Ulimits)) {
		u := s.Ulimits[name]
		r.Ulimits = append(r.Ulimits, &container.Ulimit{Name: name, Soft: int64(cmp.Or(u.Soft, u.Single)), Hard: int64(cmp.Or(u.Hard, u.Single))})
	}

	request := func(d types.DeviceRequest, capabilities ...string) {
		r.DeviceRequests = append(r.DeviceRequests, container.DeviceRequest{
			Driver: d.Driver, Count: int(d.Count), DeviceIDs: d.IDs, Options: d.Options,
			Capabilities: [][]string{slices.Concat(d.Capabilities, capabilities)},
		})
	}
	for _, d := range reserved.Devices {
		request(d)
	}
	var cdi []string
	for _, d := range s.Devices {
		if d.Source == d.Target && cdiDevice.MatchString(d.Source) {
			cdi = append(cdi, d.Source)
		} else {
			r.Devices = append(r.Devices, container.DeviceMapping{PathOnHost: d.Source, PathInContainer: d.Target, CgroupPermissions: d.Permissions})
		}
	}
	if cdi != nil {
		r.DeviceRequests = append(r.DeviceRequests, container.DeviceRequest{Driver: "cdi", DeviceIDs: cdi})
	}
	for _, d := range s.Gpus {
		request(d, "gpu")
	}
	return r
}

func unlessZero(n int64) *int64 {
	if n == 0 {
		return nil
	}
	return &n
}
