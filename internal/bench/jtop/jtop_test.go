package jtop

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/test/sheettest"
	"tierloop/internal/test/testenv"
)

const (
	asJSON = `{"time": "2027-03-09 04:05:06.000700", "uptime": "1 day, 0:01:02.500000", "CPU1": 10, "CPU2": "OFF", "CPU3": 31, "RAM": 0.25, "SWAP": 0.5,` +
		` "EMC": 3, "GPU": 4.5, "NVDEC": "OFF", "Fan pwmfan0": 20.12345, "Temp cpu": 46.5, "Temp cv0": -256, "Power VDD_SOC": 1500, "Power TOT": 5100, "nvp model": "=25W", "RAM total": 4096000}`
	asPython = `{'time': datetime.datetime(2027, 3, 9, 4, 5, 6, 700), 'uptime': datetime.timedelta(days=1, seconds=62,
		microseconds=500000), 'CPU1': 10, 'CPU2': 'OFF', 'CPU3': 31, 'RAM': 0.25, 'SWAP': 0.5, 'EMC': 3, 'GPU': 4.5, 'NVDEC': 'OFF',
		'Fan pwmfan0': 20.12345, 'Temp cpu': 46.5, 'Temp cv0': -256, 'Power VDD_SOC': 1500, 'Power TOT': 5100, 'nvp model': '=25W', 'RAM total': 4096000
		}`
	asCSV = "time,uptime,CPU1,CPU2,CPU3,RAM,SWAP,EMC,GPU,NVDEC,Fan pwmfan0,Temp cpu,Temp cv0,Power VDD_SOC,Power TOT,nvp model,RAM total\r\n" +
		`2027-03-09 04:05:06.000700,"1 day, 0:01:02.500000",10,OFF,31,0.25,0.5,3,4.5,OFF,20.12345,46.5,-256,1500,5100,=25W,4096000`
)

func TestEveryFormGivesTheSameRow(t *testing.T) {
	for _, log := range []string{asJSON, asPython, asCSV, strings.NewReplacer("day,", "day,", ",", ";").Replace(asCSV), "[" + asJSON + "]"} {
		rows, skipped := sheettest.Convert(t, Read, log+"\n\n"+log)
		if len(rows) != 2 || skipped != nil {
			t.Fatalf("%d rows, and the lines %v skipped, from:\n%s", len(rows), skipped, log)
		}
		rows[1].Want(t, `seq=2 board_time=2027-03-09T04:05:06.000700 uptime_s=86462.5 ram_used_mb=1000 ram_total_mb=4000 ram_used_pct=25
			swap_used_pct=50 cpu_cores_online=2 cpu_load_pct=20.5 cpu1_load_pct= cpu2_load_pct=31 gpu_load_pct=4.5 emc_load_pct=3 max_temp_c=46.5
			temp_cv0_c= power_total_mw=5100 power_vdd_soc_mw=1500 fan_pwmfan0_pct=20.123 power_mode='=25W raw_NVDEC=`)
	}
}

func TestOlderVersionsCountMemoryInKilobytes(t *testing.T) {
	rows, _ := sheettest.Convert(t, Read, `{"CPU1": 1, "GPU1": 9, "RAM": 2048, "EMC": 2048, "SWAP": 1, "power cur": 4000, "power avg": 1}`)
	rows[0].Want(t, "ram_used_mb=2 swap_used_mb=1 gpu_load_pct=9 power_total_mw=4000 max_temp_c=")
	if rows[0]["emc_load_pct"]+rows[0]["ram_used_pct"] != "" {
		t.Errorf("row: %v", rows[0])
	}
}

func TestRecordsOnOneLine(t *testing.T) {
	if rows, skipped := sheettest.Convert(t, Read, asJSON+"\r"+asJSON+", "+asJSON); len(rows) != 3 || skipped != nil {
		t.Errorf("%d rows, and the lines %v skipped", len(rows), skipped)
	}
}

func TestARecordCutAnywhereIsSkipped(t *testing.T) {
	for cut := 1; cut < len(asJSON); cut++ {
		rows, skipped := sheettest.Convert(t, Read, asJSON+"\n"+asJSON[:cut]+"\n"+asJSON)
		if len(rows) != 2 || !slices.Equal(skipped, []int{2}) {
			t.Fatalf("%d rows, and the lines %v skipped, around %q", len(rows), skipped, asJSON[:cut])
		}
	}
}

func TestPublicSamples(t *testing.T) {
	dir := filepath.Join(testenv.Optional(t, "TIERLOOP_SAMPLES"), "jtop")
	convert := func(name string) ([]sheettest.Row, []byte) {
		log, err := os.ReadFile(filepath.Join(dir, name))
		rows, skipped := sheettest.Convert(t, Read, string(log))
		if err != nil || len(rows) == 0 || skipped != nil {
			t.Fatalf("%s: %d rows, and the lines %v skipped (%v)", name, len(rows), skipped, err)
		}
		return rows, log
	}
	for _, board := range []string{"nano_jtop3", "orin-nano-super_jp6", "orin-nano_jp6_15w"} {
		rows, log := convert(board + ".derived.jsonl")
		var record map[string]any
		if err := json.Unmarshal(log, &record); err != nil {
			t.Fatal(err)
		}
		for key, value := range record {
			rows[0].Want(t, expected(key, fmt.Sprint(value)))
		}
		printed, _ := convert(board + ".stats.txt")
		if diff := cmp.Diff(rows, printed); diff != "" {
			t.Errorf("%s as Python prints it: %s", board, diff)
		}
	}

	rows, log := convert("nano_jtop3_logger.csv")
	records, err := csv.NewReader(strings.NewReader(string(log))).ReadAll()
	if err != nil || len(rows) != len(records)-1 {
		t.Fatalf("%d rows from %d lines (%v)", len(rows), len(records), err)
	}
	for i, record := range records[1:] {
		for j, value := range record {
			rows[i].Want(t, expected(records[0][j], value))
		}
	}
}

// expected is the cell that a sample's field must become.
func expected(key, text string) string {
	value, _ := strconv.ParseFloat(text, 64)
	cell := func(column string, value float64) string {
		return strings.TrimSuffix(column+"="+strconv.FormatFloat(math.Round(value*1000)/1000, 'f', -1, 64), "-256")
	}
	var core int
	kind, name, _ := strings.Cut(strings.ToLower(key), " ")
	switch _, err := fmt.Sscanf(key, "CPU%d", &core); {
	case err == nil:
		return cell(fmt.Sprintf("cpu%d_load_pct", core-1), value)
	case key == "time":
		return "board_time=" + strings.ReplaceAll(text, " ", "T")
	case key == "GPU":
		return cell("gpu_load_pct", value)
	case key == "RAM" && value > 1:
		return cell("ram_used_mb", value/1024)
	case key == "RAM":
		return cell("ram_used_pct", value*100)
	case slices.Contains([]string{"Power TOT", "power cur", "total power cur"}, key):
		return cell("power_total_mw", value)
	case kind == "temp":
		return cell("temp_"+name+"_c", value)
	case strings.HasPrefix(key, "Power "):
		return cell("power_"+name+"_mw", value)
	}
	return ""
}

func FuzzRead(f *testing.F) {
	for _, log := range []string{asJSON, asPython, asCSV} {
		f.Add(log)
	}
	f.Fuzz(func(t *testing.T, log string) {
		rows, _ := sheettest.Convert(t, Read, log)
		for _, row := range rows {
			if row["ram_used_mb"]+row["ram_used_pct"] == "" {
				t.Errorf("a row without memory: %v", row)
			}
		}
	})
}
