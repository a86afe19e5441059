package input_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/base/exit"
	"tierloop/internal/data/input"
	"tierloop/internal/sim/airframe"
	"tierloop/internal/sim/ground"
	"tierloop/internal/test/testenv"
)

const telemetry = `timestamp(ms),Time,SCALED_IMU2.xacc,SCALED_IMU2.yacc,SCALED_IMU2.zacc,SCALED_IMU2.xgyro,SCALED_IMU2.ygyro,SCALED_IMU2.zgyro,SCALED_IMU2.xmag,SCALED_IMU2.ymag,SCALED_IMU2.zmag,GLOBAL_POSITION_INT.lat,GLOBAL_POSITION_INT.lon,GLOBAL_POSITION_INT.alt,GLOBAL_POSITION_INT.relative_alt,GLOBAL_POSITION_INT.vx,GLOBAL_POSITION_INT.vy,GLOBAL_POSITION_INT.vz,GLOBAL_POSITION_INT.hdg
7001002.125,12.5,11,-12,-990,41,42,-43,301,-1020,403,49.1234567,35.7654321,152250,31.125,-150,250,-75,35012
7001102.125,12.6,1,2,3,4,5,6,7,8,9,49.1234568,35.7654322,152251,31.126,1,2,3,4
`

const truth = "image,lat,lon\nAD1.jpg,48.275,37.3852201\nAD2.jpg,-48.5,-37.25\n"

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func readTelemetry(t *testing.T, content string) ([]flight.Row, error) {
	return input.ReadTelemetry(filepath.Join(folder(t, map[string]string{"f.csv": content}), "f.csv"), func(warning string) { t.Error(warning) })
}

func readStills(t *testing.T, content string) ([]flight.Still, error) {
	dir := folder(t, map[string]string{"f.csv": content, "AD1.jpg": "", "AD2.jpg": "", "AD3.jpg": "", "AD3.png": "", "._AD1.jpg": ""})
	stills, err := input.ReadStills(dir, filepath.Join(dir, "f.csv"))
	for i := range stills {
		stills[i].Path = strings.TrimPrefix(stills[i].Path, dir)
	}
	return stills, err
}

func wantUsage(t *testing.T, err error, want string) {
	t.Helper()
	if exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v (exit code %d), want %q", err, exit.Of(err), want)
	}
}

// savings are ways in which a spreadsheet or a person changes a file.
var savings = map[string]func(string) string{
	"as it is":     func(s string) string { return s },
	"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"semicolons":   func(s string) string { return strings.ReplaceAll(s, ",", ";") },
	"decimal commas": func(s string) string {
		return regexp.MustCompile(`(\d)\.(\d)`).ReplaceAllString(strings.ReplaceAll(s, ",", ";"), "$1,$2")
	},
	"upper case": strings.ToUpper,
	"blank rows": func(s string) string { return strings.ReplaceAll(s, "\n", "\n\n,,\n") },
	"a title":    func(s string) string { return "Flight of 3 May, second try\n\n" + s },
	"scientific": func(s string) string {
		return regexp.MustCompile(`,(-?\d)(\d)\.(\d+)`).ReplaceAllString(s, ",$1.$2${3}E+01")
	},
	"reversed columns": func(s string) (out string) {
		for line := range strings.Lines(s) {
			cells := strings.Split(strings.TrimSpace(line), ",")
			slices.Reverse(cells)
			out += strings.Join(cells, ",") + "\n"
		}
		return out
	},
}

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	wantRow := flight.Row{
		BootMS: 7001002.125, Acc: [3]float64{11, -12, -990}, Gyro: [3]float64{41, 42, -43}, Mag: [3]float64{301, -1020, 403},
		Position: geo.Point{Lat: 49.1234567, Lon: 35.7654321}, AltM: 152.25, RelativeAltM: 31.125, Velocity: [3]float64{-1.5, 2.5, -0.75}, HeadingDeg: 350.12,
	}
	wantStills := []flight.Still{
		{Name: "AD1.jpg", Path: "/AD1.jpg", Position: geo.Point{Lat: 48.275, Lon: 37.3852201}},
		{Name: "AD2.jpg", Path: "/AD2.jpg", Position: geo.Point{Lat: -48.5, Lon: -37.25}},
	}
	for name, save := range savings {
		if rows, err := readTelemetry(t, save(telemetry)); err != nil || len(rows) != 2 || rows[0] != wantRow || rows[1].At != 100*time.Millisecond {
			t.Errorf("%s: %+v, %v", name, rows, err)
		}
		for _, content := range []string{truth, "frame_index,image,expected_lat,expected_lon,max_error_m\n2,C:\\photos\\AD2.jpg,-48.5,-37.25,100\n1,AD1,48.275,37.3852201,\n"} {
			if stills, err := readStills(t, save(content)); err != nil || !slices.Equal(stills, wantStills) {
				t.Errorf("%s: %+v, %v", name, stills, err)
			}
		}
	}
}

func TestNoEmptyCellBecomesZero(t *testing.T) {
	lines := strings.Split(telemetry, "\n")
	for i, column := range strings.Split(lines[0], ",") {
		cells := strings.Split(lines[2], ",")
		cells[i] = ""
		_, err := readTelemetry(t, lines[0]+"\n"+lines[1]+"\n"+strings.Join(cells, ","))
		wantUsage(t, err, "f.csv:3: "+column+" is empty")
	}
	_, err := readStills(t, strings.Replace(truth, "-37.25", "", 1))
	wantUsage(t, err, "f.csv:3: lon is empty")
}

// The first release ignored these columns, so its data folders may have any of this.
func TestAnOptionalColumnWithGapsIsLeftOut(t *testing.T) {
	lines, without := strings.Split(telemetry, "\n"), testenv.Must(readTelemetry(t, telemetry))
	for _, column := range []string{"ATTITUDE.roll", "ATTITUDE.pitch", "ATTITUDE.yaw", "VFR_HUD.airspeed"} {
		for _, cells := range [][2]string{{"0.5", ""}, {"", "0.5"}, {"", ""}} {
			content := fmt.Sprintf("%s,%s\n%s,%s\n%s,%s\n", lines[0], column, lines[1], cells[0], lines[2], cells[1])
			var warned string
			rows, err := input.ReadTelemetry(filepath.Join(folder(t, map[string]string{"f.csv": content}), "f.csv"), func(w string) { warned = w })
			if err != nil || !slices.Equal(rows, without) || strings.Contains(warned, column+" is left out") != (cells[0] != cells[1]) {
				t.Errorf("%s with %q gave %+v, %v, and the warning %q", column, cells, rows, err, warned)
			}
		}
	}
}

func TestImplausibleDataIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"12.6,", "12.5,", "f.csv:3: Time is 12.5, which is not after the row before"},
		{"12.6,", "112.5,", "f.csv:3: Time is 112.5, 1m40s after the row before: want seconds"},
		{"49.1234567", "491234567", "f.csv:2: GLOBAL_POSITION_INT.lat is 491234567, want decimal degrees: divide"},
		{"49.1234568,35.7654322", "0,0", "f.csv:3: the position is 0, 0"},
		{"31.125", "31125", "f.csv:2: GLOBAL_POSITION_INT.relative_alt is 31125, want -10000 to 20000"},
		{"-990", "-99000", "f.csv:2: SCALED_IMU2.zacc is -99000, want -32768 to 32767"},
		{"\n7001102", "\n#", "f.csv:3: timestamp(ms) is \"#.125\""},
	} {
		_, err := readTelemetry(t, strings.Replace(telemetry, c[0], c[1], 1))
		wantUsage(t, err, c[2])
	}
	for name, want := range map[string]string{"AD9.jpg": `f.csv:3: there is no image "AD9.jpg"`, "ad1.JPG": "f.csv:3: ad1.JPG is also on line 2", "AD3": `f.csv:3: "AD3" could be`} {
		_, err := readStills(t, strings.Replace(truth, "AD2.jpg", name, 1))
		wantUsage(t, err, want)
	}
}

func TestTheSyntheticFlightSurvivesItsFile(t *testing.T) {
	motion, want := airframe.NewFlight(flight.Conditions{Route: ground.Lap(ground.Home, 100, 20)}), make([]flight.Row, 300)
	for i := range want {
		_, want[i] = motion.At(time.Duration(i) * time.Second / 10)
	}
	var file bytes.Buffer
	if err := input.WriteTelemetry(&file, want); err != nil {
		t.Fatal(err)
	}
	got, err := readTelemetry(t, file.String())
	if header, _, _ := strings.Cut(telemetry, "\n"); err != nil || !strings.HasPrefix(file.String(), header+",") || !cmp.Equal(got, want, cmpopts.EquateApprox(0, 1e-5)) {
		t.Errorf("%v\n%.2000s", err, cmp.Diff(want, got))
	}
}

func TestFindRecording(t *testing.T) {
	for want, names := range map[string][]string{
		"a [1]/Flight.MP4":          {"a [1]/DATA_IMU.csv", "a [1]/Flight.MP4", "a [1]/._Flight.MP4", "a [1]/frames/1.jpg"},
		"/frames":                   {"data_imu.csv", "frames/1.jpg", "old/data_imu.csv"},
		"no data_imu.csv in":        {"a/b/data_imu.csv"},
		"holds several flights":     {"a/data_imu.csv", "b/data_imu.csv"},
		"several videos":            {"data_imu.csv", "a.mp4", "b.mov"},
		"and no folder frames besi": {"data_imu.csv"},
	} {
		files := map[string]string{}
		for _, name := range names {
			files[name] = ""
		}
		if r, err := input.FindRecording(folder(t, files)); err != nil {
			wantUsage(t, err, want)
		} else if !strings.HasSuffix(r.Video+r.Frames, want) {
			t.Errorf("%v: got %+v, want %s", names, r, want)
		}
	}
}

func TestManyStillsAreReadInSeconds(t *testing.T) {
	testenv.NeedFull(t)
	const count = 30_000
	files, rows := map[string]string{}, []string{"image,lat,lon"}
	for i := range count {
		files[fmt.Sprintf("IMG_%d.jpg", i)], rows = "", append(rows, fmt.Sprintf("img_%d,50,36", i))
	}
	files["f.csv"] = strings.Join(rows, "\n")
	dir := folder(t, files)
	start := time.Now()
	stills, err := input.ReadStills(dir, filepath.Join(dir, "f.csv"))
	if took := time.Since(start); err != nil || len(stills) != count || took > 20*time.Second {
		t.Errorf("%d stills in %v: %v", len(stills), took, err)
	}
}
