package ardupilot

import (
	"fmt"
	"math"
	"slices"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
)

const (
	sourceGPS = 3
	byName    = math.MaxUint16 // the index in any answer but one to a read by index
)

type param struct {
	name  string
	value float32
	kind  apm.MAV_PARAM_TYPE
}

type params []param

// newParams holds the few of the firmware's 1,414 that bear on GPS_INPUT.
func newParams(overrides map[string]float32) params {
	const i8, i16, f32 = apm.MAV_PARAM_TYPE_INT8, apm.MAV_PARAM_TYPE_INT16, apm.MAV_PARAM_TYPE_REAL32
	all := params{
		{"FORMAT_VERSION", 13, i16}, {"MAV_SYSID", 1, i16}, {"MAV_GCS_SYSID", 255, i16},
		{"GPS1_TYPE", 1, i8}, {"GPS2_TYPE", 0, i8}, {"GPS_PRIMARY", 0, i8}, {"GPS_AUTO_SWITCH", 1, i8},
		{"AHRS_EKF_TYPE", 3, i8}, {"EK3_ENABLE", 1, i8}, {"EK3_GPS_CHECK", 31, i8}, {"EK3_SRC_OPTIONS", 0, i16},
		{"GPS1_DELAY_MS", 0, i16}, {"GPS2_DELAY_MS", 0, i16}, {"EK3_CHECK_SCALE", 100, i16}, {"SIM_SPEEDUP", 1, f32},
	}
	for set, values := range [][]float32{{3, 3, 1, 3, 1}, {0, 0, 1, 0, 0}, {0, 0, 1, 0, 0}} {
		for i, axis := range []string{"POSXY", "VELXY", "POSZ", "VELZ", "YAW"} {
			all = append(all, param{fmt.Sprintf("EK3_SRC%d_%s", set+1, axis), values[i], i8})
		}
	}
	for name, value := range overrides {
		if i := all.index(name); i >= 0 {
			all[i].value = value
		}
	}
	return all
}

func (ps params) index(name string) int {
	return slices.IndexFunc(ps, func(p param) bool { return p.name == name })
}

func (ps params) get(name string) float32 { return ps[ps.index(name)].value }

func (ps params) source(set int, axis string) float32 {
	return ps.get("EK3_SRC" + "123"[set-1:set] + "_" + axis)
}

func (ps params) value(i int, index uint16) mavlink.Message {
	p := ps[i]
	return &apm.MessageParamValue{ParamId: p.name, ParamValue: p.value, ParamType: p.kind, ParamCount: uint16(len(ps)), ParamIndex: index}
}

func (a *Autopilot) readParam(from *port, source mavlink.Address, m *apm.MessageParamRequestRead) {
	i := int(m.ParamIndex)
	if i == -1 {
		i = a.params.index(m.ParamId)
	}
	if i >= 0 && i < len(a.params) {
		from.send(a.params.value(i, uint16(m.ParamIndex)))
		return
	}
	// 4.7.0 sends this error on any link, not only the one that asked.
	a.misroute = (a.misroute + 1) % len(a.ports)
	a.ports[a.misroute].send(noSuchParam(source, m.ParamId, m.ParamIndex))
}

func (a *Autopilot) setParam(from *port, source mavlink.Address, m *apm.MessageParamSet) {
	i := a.params.index(m.ParamId)
	if i < 0 {
		from.send(noSuchParam(source, m.ParamId, -1))
		return
	}
	p := &a.params[i]
	if p.value = m.ParamValue; p.kind != apm.MAV_PARAM_TYPE_REAL32 {
		p.value = float32(math.Trunc(float64(p.value)))
	}
	a.broadcast(a.params.value(i, byName))
}

func noSuchParam(to mavlink.Address, name string, index int16) mavlink.Message {
	return &apm.MessageParamError{
		TargetSystem: to.System, TargetComponent: to.Component,
		ParamId: name, ParamIndex: index, Error: apm.MAV_PARAM_ERROR_DOES_NOT_EXIST,
	}
}
