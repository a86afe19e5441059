// Package jtop reads the flat "stats" record of jetson-stats 3.1 to 7, as
// JSON, as Python prints it, or as its example logger's CSV.
package jtop

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"tierloop/internal/bench/tegrastats"
	"tierloop/internal/evidence/sheet"
)

// Script prints one JSON record a line when given to python3 with the interval
// in seconds. The jtop command has no such mode, and its service speaks only
// Python's own protocol. ok() turns false silently, hence the last line.
const Script = `
import json, sys
from jtop import jtop
with jtop(interval=float(sys.argv[1])) as board:
    while board.ok():
        stats = dict(board.stats)
        try:
            stats["RAM total"] = board.memory["RAM"]["tot"]
        except (AttributeError, KeyError):
            pass
        print(json.dumps(stats, default=str), flush=True)
sys.exit("the jtop service stopped answering")
`

// ErrNoSample reports text that is not a stats record at all.
var ErrNoSample = errors.New("not a jtop stats record")

type field struct{ key, value string }

// Sample is one record. A number that it does not give is NaN.
type Sample struct {
	boardTime, powerMode, jetsonClocks string

	uptime, ram, ramTotal, swap, emc, gpu, totalPower float64

	cores, temps, rails, fans []tegrastats.Reading
	others                    []field
}

var missing = math.NaN()

func newSample(fields []field) (Sample, error) {
	s := Sample{uptime: missing, ram: missing, ramTotal: missing, swap: missing, emc: missing, gpu: missing, totalPower: missing}
	for _, f := range fields {
		if err := s.set(f); err != nil {
			return s, fmt.Errorf("%.40s: %w", f.key, err)
		}
	}
	if len(s.cores) == 0 || math.IsNaN(s.ram) {
		return s, fmt.Errorf("%w: it lacks CPU1 or RAM", ErrNoSample)
	}
	return s, nil
}

func (s *Sample) set(f field) (err error) {
	value := func() (v float64) {
		v, err = number(f.value)
		return v
	}
	kind, name, _ := strings.Cut(f.key, " ")
	switch {
	case f.key == "time":
		s.boardTime = f.value // in whatever form a spreadsheet left it
		if date, clock, ok := strings.Cut(f.value, " "); ok && len(date) == len("2006-01-02") && date[4] == '-' {
			s.boardTime = date + "T" + clock
		}
	case f.key == "uptime":
		s.uptime, err = seconds(f.value)
	case f.key == "nvp model":
		s.powerMode = f.value
	case f.key == "jetson_clocks":
		s.jetsonClocks = f.value
	case f.key == "RAM":
		s.ram = value()
	case f.key == "RAM total":
		s.ramTotal = value()
	case f.key == "SWAP":
		s.swap = value()
	case f.key == "EMC":
		s.emc = value()
	case f.key == "GPU", f.key == "GPU0", f.key == "GPU1" && math.IsNaN(s.gpu):
		s.gpu = value()
	case f.key == "Power TOT", f.key == "power cur", f.key == "total power cur":
		s.totalPower = value()
	case kind == "Temp":
		s.temps = tegrastats.AddTemp(s.temps, name, value())
	case kind == "Power":
		s.rails = tegrastats.Add(s.rails, name, value())
	case name == "power cur":
		s.rails = tegrastats.Add(s.rails, kind, value())
	case kind == "Fan":
		s.fans = tegrastats.Add(s.fans, "fan_"+name, value())
	case f.key == "fan":
		s.fans = tegrastats.Add(s.fans, "fan", value())
	case f.key == "IRAM", strings.HasSuffix(f.key, "power avg"):
		// The first repeats RAM; the second runs from the service's own start.
	default:
		digits, isCPU := strings.CutPrefix(f.key, "CPU")
		if !isCPU || digits == "" || strings.Trim(digits, "0123456789") != "" {
			s.others = append(s.others, f)
			break
		}
		// jtop counts from 1; Linux and the tegrastats columns count from 0.
		n, _ := strconv.Atoi(digits)
		s.cores = append(s.cores, tegrastats.Reading{Name: "cpu" + strconv.Itoa(n-1), Value: value()})
	}
	return err
}

func number(text string) (float64, error) {
	switch text {
	case "", "OFF":
		return missing, nil
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(value, 0) {
		return missing, fmt.Errorf("%.40q is not a number", text)
	}
	return value, nil
}

// seconds reads a timedelta as Python prints it: "[3 days, ]0:07:35[.54]".
func seconds(text string) (float64, error) {
	total := 0.0
	clock := text
	if days, rest, ok := strings.Cut(text, " day"); ok {
		total, _ = number(days)
		total *= 24
		_, clock, _ = strings.Cut(rest, ", ")
	}
	parts := strings.Split(clock, ":")
	for i, part := range parts {
		n, _ := number(part)
		if i > 0 {
			total *= 60
		}
		total += n
	}
	if text != "" && (len(parts) != 3 || math.IsNaN(total)) {
		return missing, fmt.Errorf("%.40q is not a duration", text)
	}
	return sheet.Round(total), nil
}

// Columns are those of every log. Each core, sensor and rail adds its own.
var Columns = []string{
	"seq", "board_time", "uptime_s", "ram_used_mb", "ram_total_mb", "ram_used_pct", "swap_used_mb", "swap_used_pct",
	"cpu_cores_online", "cpu_load_pct", "gpu_load_pct", "emc_load_pct", "max_temp_c", "power_total_mw",
	"power_mode", "jetson_clocks",
}

// Fill sets the cells of the sheet's current row.
func (s *Sample) Fill(out *sheet.Sheet) {
	out.Number("seq", float64(out.Rows()+1))
	out.Text("board_time", s.boardTime)
	out.Number("uptime_s", s.uptime)
	out.Number("ram_total_mb", sheet.Round(s.ramTotal/1024))
	if s.ram <= 1 { // from 4.2 on, memory is a share of the whole
		out.Number("ram_used_mb", sheet.Round(s.ram*s.ramTotal/1024))
		out.Number("ram_used_pct", sheet.Round(s.ram*100))
		out.Number("swap_used_pct", sheet.Round(s.swap*100))
		out.Number("emc_load_pct", s.emc)
	} else { // before, RAM is in kB, SWAP is in MB, and EMC repeats RAM
		out.Number("ram_used_mb", sheet.Round(s.ram/1024))
		out.Number("swap_used_mb", s.swap)
	}
	online, load := 0.0, 0.0
	for _, core := range s.cores {
		out.Number(core.Name+"_load_pct", core.Value)
		if !math.IsNaN(core.Value) {
			online, load = online+1, load+core.Value
		}
	}
	out.Number("cpu_cores_online", online)
	out.Number("cpu_load_pct", sheet.Round(load/online))
	out.Number("gpu_load_pct", s.gpu)
	out.Number("max_temp_c", tegrastats.Hottest(s.temps, ""))
	out.Number("power_total_mw", s.totalPower)
	out.Text("power_mode", s.powerMode)
	out.Text("jetson_clocks", s.jetsonClocks)
	tegrastats.FillReadings(out, s.temps, s.rails)
	for _, fan := range s.fans {
		out.Number(fan.Name+"_pct", sheet.Round(fan.Value))
	}
	// These are engine clocks, whose unit depends on the version, and whatever
	// a logger added.
	for _, f := range s.others {
		if value, err := number(f.value); err == nil {
			out.Number("raw_"+f.key, value)
		} else {
			out.Text("raw_"+f.key, f.value)
		}
	}
}
