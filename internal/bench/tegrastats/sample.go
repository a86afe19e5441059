// Package tegrastats reads the lines that NVIDIA's tegrastats prints. It
// follows their grammar rather than a list of boards: fields come in any
// order, and unknown ones are passed over.
package tegrastats

import (
	"math"
	"strconv"
	"strings"

	"tierloop/internal/evidence/sheet"
)

// Sample is one line. A number that the line does not give is NaN.
type Sample struct {
	// BoardTime is the board's local time, as 2006-01-02T15:04:05, or empty.
	// It has no zone, repeats and jumps, so it is text and not a key.
	BoardTime string

	RAMUsedMB, RAMTotalMB                 float64
	LargestFreeBlocks, LargestFreeBlockMB float64
	SwapUsedMB, SwapTotalMB, SwapCachedMB float64
	Cores                                 []Usage
	GPU, EMC                              Usage
	Temps                                 []Reading // Celsius
	Rails                                 []Reading // milliwatts
}

// Usage is a unit's load and clock. A core that is off has neither.
type Usage struct{ LoadPct, MHz float64 }

// Reading is a sensor's or a rail's value. Names are in lower case, since
// releases differ in that; the second of a name ends in _2.
type Reading struct {
	Name  string
	Value float64
}

var missing = math.NaN()

// Offline is what a sensor without a reading shows, in Celsius.
const Offline = -256

// CPU returns how many cores are online, and the sum of their loads.
func (s *Sample) CPU() (online int, loadPct float64) {
	for _, core := range s.Cores {
		if !math.IsNaN(core.LoadPct) {
			online++
			loadPct += core.LoadPct
		}
	}
	return online, loadPct
}

// Hottest returns the highest reading among the sensors whose name contains
// part. The PMIC is left out: older boards print a constant for it.
func Hottest(temps []Reading, part string) float64 {
	hottest := missing
	for _, t := range temps {
		if strings.Contains(t.Name, part) && !strings.HasPrefix(t.Name, "pmic") && (t.Value > hottest || math.IsNaN(hottest)) {
			hottest = t.Value
		}
	}
	return hottest
}

// TotalPowerMW is the input rail. Some boards have none, and the sum of the
// other rails is not the same thing.
func (s *Sample) TotalPowerMW() float64 {
	for _, rail := range s.Rails {
		if rail.Name == "vdd_in" || rail.Name == "pom_5v_in" || rail.Name == "vin" {
			return rail.Value
		}
	}
	return missing
}

// Columns are those of every log. Each core, sensor and rail adds its own.
var Columns = []string{
	"seq", "board_time", "ram_used_mb", "ram_total_mb", "swap_used_mb", "swap_total_mb",
	"cpu_cores_online", "cpu_load_pct", "gpu_load_pct", "gpu_mhz", "emc_load_pct", "emc_mhz",
	"max_temp_c", "power_total_mw", "swap_cached_mb", "lfb_count", "lfb_size_mb",
}

// Fill sets the cells of the sheet's current row.
func (s *Sample) Fill(out *sheet.Sheet) {
	online, load := s.CPU()
	out.Number("seq", float64(out.Rows()+1))
	out.Text("board_time", s.BoardTime)
	out.Number("ram_used_mb", s.RAMUsedMB)
	out.Number("ram_total_mb", s.RAMTotalMB)
	out.Number("swap_used_mb", s.SwapUsedMB)
	out.Number("swap_total_mb", s.SwapTotalMB)
	out.Number("cpu_cores_online", float64(online))
	out.Number("cpu_load_pct", sheet.Round(load/float64(online)))
	out.Number("gpu_load_pct", s.GPU.LoadPct)
	out.Number("gpu_mhz", s.GPU.MHz)
	out.Number("emc_load_pct", s.EMC.LoadPct)
	out.Number("emc_mhz", s.EMC.MHz)
	out.Number("max_temp_c", Hottest(s.Temps, ""))
	out.Number("power_total_mw", s.TotalPowerMW())
	out.Number("swap_cached_mb", s.SwapCachedMB)
	out.Number("lfb_count", s.LargestFreeBlocks)
	out.Number("lfb_size_mb", s.LargestFreeBlockMB)
	for i, core := range s.Cores {
		name := "cpu" + strconv.Itoa(i)
		out.Number(name+"_load_pct", core.LoadPct)
		out.Number(name+"_mhz", core.MHz)
	}
	FillReadings(out, s.Temps, s.Rails)
}

// FillReadings gives each sensor and rail its column.
func FillReadings(out *sheet.Sheet, temps, rails []Reading) {
	for _, t := range temps {
		out.Number("temp_"+t.Name+"_c", t.Value)
	}
	for _, r := range rails {
		out.Number("power_"+r.Name+"_mw", r.Value)
	}
}
