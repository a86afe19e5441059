package report

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

func TestWhatAFileBrowserLeavesIsNoDifference(t *testing.T) {
	w := testenv.Must(Create(t.TempDir(), results.Run{ID: "a"}, results.Plan{}))
	write := func(content string, names ...string) {
		for _, name := range names {
			testenv.Check(t, os.WriteFile(filepath.Join(w.Dir(), name), []byte(content), 0o644))
		}
	}
	write("the SUT's", "Thumbs.db")
	testenv.Check(t, w.Finish(results.Complete, ""), w.Seal())
	write("added", ".DS_Store", "desktop.ini", "._report.csv", "Thumbs.db", "._orphan", ".hidden")
	got := testenv.Must(Differences(t.Context(), w.Dir(), nil))
	if want := []Difference{{"._orphan", Added}, {".hidden", Added}, {"Thumbs.db", Changed}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
