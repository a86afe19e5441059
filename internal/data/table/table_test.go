package table_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"tierloop/internal/base/exit"
	"tierloop/internal/data/table"
)

// read returns what get makes of each row, or the error.
func read(t testing.TB, content string, get func(*table.Row) any) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "f.csv"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	failed := func(err error) string {
		if exit.Of(err) != exit.Usage {
			t.Errorf("%v has exit code %d", err, exit.Of(err))
		}
		return strings.TrimPrefix(err.Error(), dir+"/")
	}
	f, err := table.Open(filepath.Join(dir, "f.csv"), table.Column{Name: "name"}, table.Column{Name: "value", Aliases: []string{"reading"}})
	if err != nil {
		return failed(err)
	}
	defer f.Close()
	var got []any
	for row, err := range f.Rows() {
		if err == nil {
			got, err = append(got, row.Text("name"), get(row)), row.Err()
		}
		if err != nil {
			return failed(err)
		}
	}
	return strings.TrimSpace(fmt.Sprintln(got...))
}

func number(r *table.Row) any { return r.Number("value", -1e7, 1e7) }

func TestFilesAsPeopleSaveThemReadTheSame(t *testing.T) {
	const clean = "name,value\na,23.182\nb,-1048\nc,0.5\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for name, content := range map[string]string{
		"clean":               clean,
		"BOM and CRLF":        "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"Unicode text":        utf16,
		"no last line end":    strings.TrimSpace(clean),
		"semicolons":          strings.ReplaceAll(clean, ",", ";"),
		"decimal commas":      "name;value\na;23,182\nb;-1048\nc;0,5\n",
		"quoted commas":       "name,value\na,\"23,182\"\nb,-1048\nc,\"0,5\"\n",
		"thousands":           "name,value\na,23.182\nb,\"-1,048\"\nc,0.5\n",
		"spaced thousands":    "name;value\na;23,182\nb;−1\u00a0048,0\nc;,5\n",
		"thousands points":    "name;value;boot\na;23,182;4.551,5\nb;-1.048\nc;0,5\n",
		"scientific":          "name;value\na;2,3182E+01\nb;-1.048e3\nc;5e-1\n",
		"order, case, extras": "Note, READING ,Name\nx, 23.182 ,a\n, -1048, b\n\"y,\nz\",+0.5,c\n",
		"title":               "sep=,\nFlight 7; \"name\" it\n,\n" + clean,
		"blank rows":          "\nname,value,,\n\na,23.182,,\n,,,\n  \n# a remark\nb,-1048\nName,Value,,\nc,0.5,,,,\n,\n",
	} {
		if got := read(t, content, number); got != "a 23.182 b -1048 c 0.5" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestWhatCannotBeReadNamesItsLineAndCause(t *testing.T) {
	for content, want := range map[string]string{
		"title\r\nname,value\r\n\r\na,1\r\nb,\r\n":          "f.csv:5: value is empty",
		"name\tvalue\tx\na\t\t3\n":                          "f.csv:2: value is empty",
		"name,value\na\n":                                   "f.csv:2: the row ends after 1 of 2 cells, before value",
		"name,value\na,1,5\n":                               "f.csv:2: 3 cells under a header of 2",
		"name,value\na,NaN\n":                               `f.csv:2: value is "NaN", want a number`,
		"name,value\na,0x10\n":                              `f.csv:2: value is "0x10", want a number`,
		"name,value\na,1.2.3\n":                             `f.csv:2: value is "1.2.3", want a number`,
		"name,value\na,1e8\n":                               "f.csv:2: value is 1e8, want -10000000 to 10000000",
		"name;value\na;0,5\nb;1.048\n":                      `f.csv:3: value is "1.048", which could be 1048 or a fraction`,
		"name,value,version\na,\"23,182\",1.2\nb,\"0,5\"\n": `f.csv:2: value is "23,182", which could be 23182 or a fraction`,
		"name;value\na;1,048\n":                             `f.csv:2: value is "1,048", which could be 1048 or a fraction`,
		"name,value\na,1\n\"b,2\nc,3\n":                     `f.csv:3: extraneous or missing " in quoted-field`,
		"name,Value,value\na,1,2\n":                         "f.csv:1: columns 2 and 3 are both value",
		"title\nname;valeu\na;1\n":                          "f.csv:2: the header has no column value",
		"a,1\n":                                             "f.csv:1: no header row: want one with the columns name, value",
		"name,value\n,\n":                                   "f.csv:1: no rows follow the header",
		" \n":                                               "f.csv: the file is empty",
		"PK\x03\x04\x00":                                    "f.csv: this is not a text file",
		"name,value\n" + strings.Repeat("a", 2<<20):         "f.csv: a line is longer than 1 MiB",
	} {
		if got := read(t, content, number); !strings.HasPrefix(got, want) {
			t.Errorf("%.60q:\n got %.200s\nwant %s", content, got, want)
		}
	}
}

func TestDegreesAndDates(t *testing.T) {
	check := func(get func(*table.Row) any, cases map[string]string) {
		for cell, want := range cases {
			if got := read(t, "name;value\na;"+cell, get); !strings.Contains(got, want) {
				t.Errorf("%s: got %s, want %s", cell, got, want)
			}
		}
	}
	check(func(r *table.Row) any { return r.Degrees("value", "NS") }, map[string]string{
		"48,275": "a 48.275", "48.275° N": "a 48.275", "S 48.275": "a -48.275", "-4.8275E+01": "a -48.275",
		"-48.275 S": "want decimal degrees", "48.275 E": "want decimal degrees", "N 48.275 S": "want decimal degrees",
		"48°16'31": "want decimal degrees", "500809634": "divide MAVLink's integers by 1e7",
	})
	check(func(r *table.Row) any { return r.Date("value").Format(time.RFC3339) }, map[string]string{
		"2026-11-01": "2026-11-01T00", "01.11.2026": "2026-11-01T00", "2026-11-01T02:00:00+02:00": "2026-11-01T00",
		"13/11/2026": "2026-11-13T00", "11/13/2026": "2026-11-13T00", "11/11/2026": "2026-11-11T00",
		"01/11/2026": "could be 1 November or 11 January", "46327": "want a date", "2026-02-30": "want a date",
	})
}

// A number is either read as it was meant or refused, in whichever way it is written.
func TestNoNumberIsMisread(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 400 {
		delimiter := []string{",", ";", "\t"}[r.IntN(3)]
		marks := [][2]string{{".", ""}, {",", ""}, {".", ","}, {",", "."}, {",", " "}, {".", "'"}}[r.IntN(6)]
		content, want := "name"+delimiter+"value\n", []any{}
		for i := range 4 {
			whole, fraction := strconv.Itoa(r.IntN([]int{10, 1000, 100000, 9999999}[r.IntN(4)])), []string{"", "5", "125"}[r.IntN(3)]
			if i == 3 {
				fraction = "0625" // every real file has one number that shows its decimal mark
			}
			value, _ := strconv.ParseFloat(whole+"."+fraction, 64)
			for at := len(whole) - 3; at > 0; at -= 3 {
				whole = whole[:at] + marks[1] + whole[at:]
			}
			content += "a" + delimiter + `"` + strings.TrimSuffix(whole+marks[0]+fraction, marks[0]) + "\"\n"
			want = append(want, "a", value)
		}
		if got := read(t, content, number); got+"\n" != fmt.Sprintln(want...) && (marks[1] == "" || !strings.Contains(got, "which could be")) {
			t.Fatalf("%s\n got %s\nwant %v", content, got, want)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add("title\nname;value\na;1.234,5\n\"b\";1e3\n")
	f.Fuzz(func(t *testing.T, content string) {
		read(t, content, func(r *table.Row) any { return []any{number(r), r.Degrees("value", "EW"), r.Date("name")} })
	})
}
