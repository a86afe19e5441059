package tegrastats

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxFields is several times the longest line known.
const maxFields = 512

// ErrNoSample reports text that is not a tegrastats line at all.
var ErrNoSample = errors.New("not a tegrastats line")

// Parse reads one line. RAM and the CPU list are required; a known field that
// is damaged fails the line, so that no wrong number comes of it.
func Parse(line string) (Sample, error) {
	s := Sample{
		RAMUsedMB: missing, RAMTotalMB: missing, LargestFreeBlocks: missing, LargestFreeBlockMB: missing,
		SwapUsedMB: missing, SwapTotalMB: missing, SwapCachedMB: missing,
		GPU: Usage{missing, missing}, EMC: Usage{missing, missing},
		Cores: make([]Usage, 0, 16), Temps: make([]Reading, 0, 12), Rails: make([]Reading, 0, 8),
	}
	words := strings.Fields(line)
	start := slices.Index(words, "RAM")
	if start < 0 || len(words) > maxFields {
		return s, ErrNoSample
	}
	if start >= 2 {
		s.BoardTime = boardTime(words[start-2], words[start-1])
	}
	for i := start; i < len(words); i++ {
		name, value := words[i], ""
		if i+1 < len(words) {
			value = words[i+1]
		}
		if i > start && name == "RAM" {
			return s, errors.New("two samples run together")
		}
		if !s.field(name, value) {
			return s, fmt.Errorf("cannot read %.60q", strings.TrimSpace(name+" "+value))
		}
	}
	if len(s.Cores) == 0 {
		return s, errors.New("no CPU list")
	}
	return s, nil
}

// field takes in a word, given the one after it. It reports false for a known
// field that is damaged.
func (s *Sample) field(name, value string) (ok bool) {
	// The value tells a rail from a field of the same name, such as AGX Xavier's CPU.
	if milliwatts := power(value); !math.IsNaN(milliwatts) && name != "RAM" && name != "SWAP" && !strings.Contains(name, "@") {
		s.Rails = Add(s.Rails, name, milliwatts)
		return true
	}
	switch name {
	case "RAM":
		s.RAMUsedMB, s.RAMTotalMB, ok = usedOfTotal(value)
	case "SWAP":
		s.SwapUsedMB, s.SwapTotalMB, ok = usedOfTotal(value)
	case "(cached":
		s.SwapCachedMB, ok = megabytes(strings.TrimSuffix(value, ")"))
	case "(lfb":
		count, size, found := strings.Cut(strings.TrimSuffix(value, ")"), "x")
		if !found {
			return true // IRAM's has no count
		}
		s.LargestFreeBlocks = number(count)
		s.LargestFreeBlockMB, ok = megabytes(size)
	case "CPU", "cpu":
		ok = s.cores(value)
	case "GR3D_FREQ", "GR3D":
		s.GPU, ok = usage(value)
	case "EMC_FREQ", "EMC":
		// An ordinary user gets no clock, and a load that is always 0.
		if s.EMC, ok = usage(value); math.IsNaN(s.EMC.MHz) {
			s.EMC.LoadPct = missing
		}
	default:
		s.temperature(name)
		return true
	}
	return ok
}

// temperature takes in "name@45.5C[/46C]".
func (s *Sample) temperature(word string) {
	sensor, degrees, _ := strings.Cut(word, "@")
	now, _, _ := strings.Cut(degrees, "/")
	if now, ok := strings.CutSuffix(now, "C"); ok && sensor != "" && !math.IsNaN(number(now)) {
		s.Temps = AddTemp(s.Temps, sensor, number(now))
	}
}

// power reads "512mW" or "512[mW]/480[mW][/600mW]". The later values are a
// running average and maximum since tegrastats started.
func power(value string) float64 {
	now, rest, averaged := strings.Cut(value, "/")
	average, _, _ := strings.Cut(rest, "/")
	now, hasUnit := strings.CutSuffix(now, "mW")
	if !averaged && !hasUnit || averaged && math.IsNaN(number(strings.TrimSuffix(average, "mW"))) {
		return missing
	}
	return number(now)
}

// AddTemp is Add for a sensor, which may be offline.
func AddTemp(list []Reading, name string, celsius float64) []Reading {
	if celsius <= Offline {
		celsius = missing
	}
	return Add(list, name, celsius)
}

// Add appends a reading under a name that no other in the list has.
func Add(list []Reading, name string, value float64) []Reading {
	name = strings.ToLower(name)
	unique := name
	for n := 2; slices.ContainsFunc(list, func(r Reading) bool { return r.Name == unique }); n++ {
		unique = name + "_" + strconv.Itoa(n)
	}
	return append(list, Reading{unique, value})
}

// cores reads "[5%@729,off]", or the oldest form, "[5%,0%]@1734".
func (s *Sample) cores(value string) bool {
	list, shared, ok := strings.Cut(value, "]")
	if !ok || !strings.HasPrefix(list, "[") || len(s.Cores) > 0 {
		return false
	}
	for entry := range strings.SplitSeq(list[1:], ",") {
		core := Usage{missing, missing}
		if entry != "off" {
			if core, ok = usage(entry + shared); !ok || math.IsNaN(core.LoadPct) || len(s.Cores) == maxFields {
				return false
			}
		}
		s.Cores = append(s.Cores, core)
	}
	return true
}

// usage reads "5%", "5%@611", "5%@[305,0]", "@[314,314]" or "off". Of several
// clocks, one for each GPU cluster, it keeps the highest.
func usage(value string) (Usage, bool) {
	u := Usage{missing, missing}
	load, clocks, hasClock := strings.Cut(value, "@")
	if percent, ok := strings.CutSuffix(load, "%"); ok {
		if u.LoadPct = number(percent); math.IsNaN(u.LoadPct) {
			return u, false
		}
	} else if load != "" || !hasClock {
		return u, value == "off"
	}
	if !hasClock {
		return u, true
	}
	if strings.HasPrefix(clocks, "[") && strings.HasSuffix(clocks, "]") {
		clocks = clocks[1 : len(clocks)-1]
	}
	u.MHz = 0
	for clock := range strings.SplitSeq(clocks, ",") {
		u.MHz = max(u.MHz, number(clock))
	}
	return u, !math.IsNaN(u.MHz)
}

func usedOfTotal(value string) (used, total float64, ok bool) {
	first, second, _ := strings.Cut(value, "/")
	second, ok = strings.CutSuffix(second, "MB")
	used, total = number(first), number(second)
	return used, total, ok && !math.IsNaN(used+total)
}

func megabytes(size string) (float64, bool) {
	mb := missing
	if n, ok := strings.CutSuffix(size, "MB"); ok {
		mb = number(n)
	} else if n, ok := strings.CutSuffix(size, "kB"); ok {
		mb = number(n) / 1024
	}
	return mb, !math.IsNaN(mb)
}

// number reads a plain decimal; ParseFloat alone would take "inf" and "0x1p3".
func number(text string) float64 {
	if strings.ContainsFunc(text, func(c rune) bool { return (c < '0' || c > '9') && c != '.' && c != '-' }) {
		return missing
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return missing
	}
	return value
}

func boardTime(date, clock string) string {
	if len(date) != len("01-02-2006") || date[2] != '-' || date[5] != '-' || len(clock) != len("15:04:05") {
		return ""
	}
	return date[6:] + "-" + date[:5] + "T" + clock
}
