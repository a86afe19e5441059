package tegrastats

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tierloop/internal/test/sheettest"
	"tierloop/internal/test/testenv"
)

const modern = "03-09-2027 14:05:06 RAM 2101/7620MB (lfb 12x4MB) SWAP 3/3810MB (cached 1MB) CPU [10%@729,off,31%@1344] " +
	"EMC_FREQ 9%@2133 GR3D_FREQ 44%@[0,612] NVDEC off VIC 36%@115 cpu@50.25C tj@51C VDD_IN 7100mW/7000mW VDD_SOC 1600mW/1500mW"

var forms = []struct{ line, cells string }{
	{modern, `board_time=2027-03-09T14:05:06 ram_used_mb=2101 ram_total_mb=7620 lfb_count=12 lfb_size_mb=4 swap_used_mb=3
		swap_total_mb=3810 swap_cached_mb=1 cpu_cores_online=2 cpu_load_pct=20.5 cpu1_load_pct= cpu2_mhz=1344 emc_load_pct=9
		gpu_load_pct=44 gpu_mhz=612 max_temp_c=51 temp_cpu_c=50.25 power_total_mw=7100 power_vdd_soc_mw=1600`},
	{"RAM 1/2MB (lfb 3x512kB) IRAM 7/252kB(lfb 245kB) cpu [1%,3%]@900 EMC 5%@800 GR3D 6%@70",
		"board_time= ram_used_mb=1 lfb_size_mb=0.5 swap_used_mb= cpu1_mhz=900 emc_mhz=800 gpu_load_pct=6 max_temp_c= power_total_mw="},
	{"RAM 1/2MB CPU [1%@1] EMC_FREQ 0% GR3D_FREQ 0% PMIC@100C GPU@-256C CPU@-5.5C POM_5V_IN 900/800 ",
		"emc_load_pct= gpu_load_pct=0 gpu_mhz= temp_pmic_c=100 temp_gpu_c= max_temp_c=-5.5 power_total_mw=900"},
	{"RAM 1/2MB CPU [off] GR3D_FREQ @[3,4,5] NEW_ENGINE @7 tj@40C/95C NC 1mW/2mW/3mW NC 4mW/5mW/6mW",
		"cpu_cores_online=0 cpu_load_pct= gpu_load_pct= gpu_mhz=5 max_temp_c=40 power_nc_mw=1 power_nc_2_mw=4 power_total_mw="},
	{"RAM 1/2MB CPU [1%@1] GR3D_FREQ 8%@600 GR3D2_FREQ 0%@0 MTS fg 0% bg 0%", "gpu_load_pct=8 gpu_mhz=600"},
	// AGX Xavier has a rail named CPU, and no input rail. JetPack 5 adds the date and the units.
	{"RAM 3310/31927MB (lfb 6100x4MB) SWAP 0/15963MB (cached 0MB) CPU [12%@2265,4%@2265,9%@2265,1%@2265,0%@2265,3%@2265,off,off] " +
		"EMC_FREQ 2%@2133 GR3D_FREQ 17%@318 APE 150 AO@36C GPU@37.5C Tdiode@40.75C PMIC@100C AUX@36C CPU@39C thermal@37.2C Tboard@38C " +
		"GPU 620/601 CPU 930/875 SOC 2480/2475 CV 0/0 VDDRQ 310/310 SYS5V 2410/2406",
		"ram_used_mb=3310 cpu_cores_online=6 gpu_load_pct=17 max_temp_c=40.75 power_cpu_mw=930 power_gpu_mw=620 power_total_mw="},
	{"03-09-2027 14:05:06 RAM 1/2MB CPU [1%@1] VIC_FREQ 115 CPU@39C PMIC@50C GPU 0mW/0mW CPU 467mW/460mW CV 0mW/0mW",
		"cpu_cores_online=1 max_temp_c=39 temp_cpu_c=39 power_cpu_mw=467 power_cv_mw=0"},
	{"RAM 1/2MB CPU 5/6 EMC 7/8 GR3D 9/10 CPU [1%@1] EMC 5%@800", "power_cpu_mw=5 power_emc_mw=7 power_gr3d_mw=9 emc_mhz=800"},
	// Xavier NX, and a rail without its average.
	{"RAM 1/2MB CPU [1%@1,off] PVA0_FREQ 115 MTS fg 0% bg 3% AUX@41C VDD_IN 5765/5700 VDD_CPU_GPU_CV 1548/1500",
		"power_total_mw=5765 power_vdd_cpu_gpu_cv_mw=1548 max_temp_c=41"},
	{"RAM 1/2MB CPU [1%@1] APE 174 VDD_IN 5765mW CPU 930mW", "power_total_mw=5765 power_cpu_mw=930"},
}

func TestForms(t *testing.T) {
	for _, form := range forms {
		rows, _ := sheettest.Convert(t, Read, form.line)
		if len(rows) != 1 {
			t.Fatalf("%d rows from %s", len(rows), form.line)
		}
		rows[0].Want(t, form.cells)
	}
}

func TestALogOfACrashedBoard(t *testing.T) {
	rows, skipped := sheettest.Convert(t, Read, strings.Join([]string{
		"$ sudo tegrastats", modern + "\r", "", modern[:60] + modern, "\x00\x00" + modern + " wifi@60C", strings.Replace(modern, "2101", "NaN", 1), modern[:130],
	}, "\n"))
	if len(rows) != 2 || !slices.Equal(skipped, []int{1, 4, 6, 7}) {
		t.Fatalf("%d rows; skipped the lines %v", len(rows), skipped)
	}
	rows[0].Want(t, "seq=1 temp_wifi_c= max_temp_c=51")
	rows[1].Want(t, "seq=2 temp_wifi_c=60 max_temp_c=60")
}

func TestALastLineCutAnywhereGivesNoWrongValue(t *testing.T) {
	for cut := range len(modern) + 1 {
		rows, _ := sheettest.Convert(t, Read, modern+"\n"+modern[:cut])
		if (len(rows) == 2) != (cut == len(modern)) {
			t.Errorf("%d rows with a last line of %q", len(rows), modern[:cut])
		}
	}
}

func TestFieldOrderDoesNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		load, milliwatts, celsius := random.IntN(101), random.IntN(60000), float64(random.IntN(1200)-200)/8
		fields := []string{
			"SWAP 5/6MB (cached 7MB)", fmt.Sprintf("CPU [%d%%@5,off]", load), fmt.Sprintf("GR3D_FREQ %d%%", load), "APE 200", "OFA off",
			fmt.Sprintf("soc@%vC", celsius), fmt.Sprintf("VIN %d/9", milliwatts),
		}
		random.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
		rows, _ := sheettest.Convert(t, Read, "RAM 1/2MB "+strings.Join(fields, " "))
		rows[0].Want(t, fmt.Sprintf("cpu_load_pct=%d gpu_load_pct=%[1]d max_temp_c=%v power_total_mw=%d swap_used_mb=5", load, celsius, milliwatts))
	}
}

// TestPublicSamples checks every line against a second reading, by patterns.
func TestPublicSamples(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Optional(t, "TIERLOOP_SAMPLES"), "tegrastats", "*_*"))
	if len(files) == 0 {
		t.Fatal("no samples")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			log, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			lines := strings.Split(strings.TrimSpace(string(log)), "\n")
			rows, _ := sheettest.Convert(t, Read, string(log))
			if len(rows) != len(lines) {
				t.Fatalf("%d rows from %d lines", len(rows), len(lines))
			}
			for i, line := range lines {
				rows[i].Want(t, byPatterns(line))
			}
		})
	}
}

func byPatterns(line string) string {
	all := func(pattern string) [][]string { return regexp.MustCompile(pattern).FindAllStringSubmatch(line, -1) }
	first := func(pattern string) string { return append(all(pattern), []string{"", ""})[0][1] }
	cores := strings.Split(first(`(?i)cpu \[(.*?)\]`), ",")
	cells := fmt.Sprintf("ram_used_mb=%s ram_total_mb=%s swap_used_mb=%s gpu_load_pct=%s emc_load_pct=%s power_total_mw=%s cpu_cores_online=%d",
		first(`\bRAM (\d+)`), first(`\bRAM \d+/(\d+)`), first(`SWAP (\d+)`), first(`GR3D(?:_FREQ)? (\d+)%`), first(`EMC(?:_FREQ)? (\d+)%@`),
		first(`\b(?:VDD_IN|POM_5V_IN|VIN) (\d+)`), strings.Count(strings.Join(cores, ""), "%"))
	for i, core := range cores {
		load, _, _ := strings.Cut(strings.TrimSuffix(core, "off"), "%")
		cells += fmt.Sprintf(" cpu%d_load_pct=%s", i, load)
	}
	hottest, hottestValue := "", -256.0
	for _, m := range all(`(\w+)@(-?[\d.]+)C`) {
		value, _ := strconv.ParseFloat(m[2], 64)
		if value > hottestValue && m[1] != "PMIC" {
			hottest, hottestValue = m[2], value
		}
		cells += " temp_" + strings.ToLower(m[1]) + "_c=" + strings.TrimPrefix(m[2], "-256")
	}
	for _, m := range all(`\b((?:V|POM)\w+) (\d+)(?:mW)?/`) {
		cells += " power_" + strings.ToLower(m[1]) + "_mw=" + m[2]
	}
	return cells + " max_temp_c=" + hottest
}

func FuzzRead(f *testing.F) {
	for _, form := range forms {
		f.Add(form.line + "\n" + form.line)
	}
	f.Fuzz(func(t *testing.T, log string) {
		rows, _ := sheettest.Convert(t, Read, log)
		for _, row := range rows {
			if _, err := strconv.ParseFloat(row["ram_used_mb"], 64); err != nil {
				t.Errorf("a row without memory: %v", row)
			}
		}
	})
}
