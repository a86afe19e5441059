package input

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tierloop/internal/base/exit"
)

// Names in a folder of input data.
const (
	TelemetryFile = "data_imu.csv"
	FramesDir     = "frames"
	AlignmentFile = "alignment.png"
	TruthFile     = "coordinates.csv"
	AccuracyFile  = "position_accuracy.csv"
)

// Recording is where a flight's files are. It has a Video or a folder of Frames.
type Recording struct {
	Telemetry, Video, Frames string
}

// FindRecording looks for data_imu.csv in dir or else one level down, and for
// the video or the frames beside it. It returns fs.ErrNotExist when there is no such file.
func FindRecording(dir string) (Recording, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return Recording{}, exit.With(exit.Usage, err)
	}
	found := find(dir, "*", TelemetryFile)
	if len(found) == 0 {
		found = find(dir, "*/*", TelemetryFile)
	}
	if len(found) == 0 {
		return Recording{}, absent(dir, "no %s in %s or in a folder directly inside it", TelemetryFile, dir)
	} else if len(found) > 1 {
		return Recording{}, exit.Errorf(exit.Usage, "%s holds several flights (%s): bind one flight's folder", dir, strings.Join(found, ", "))
	}
	r := Recording{Telemetry: found[0]}
	dir = filepath.Dir(r.Telemetry)
	videos, frames := find(dir, "*", videoNames...), find(dir, "*", FramesDir)
	switch {
	case len(videos) == 1:
		r.Video = videos[0]
	case len(videos) > 1:
		return Recording{}, exit.Errorf(exit.Usage, "several videos could belong to %s (%s): keep one beside it", r.Telemetry, strings.Join(videos, ", "))
	case len(frames) > 0:
		r.Frames = frames[0]
	default:
		return Recording{}, exit.Errorf(exit.Usage, "no video (.mp4, .mov, .mkv, .avi) and no folder %s beside %s", FramesDir, r.Telemetry)
	}
	return r, nil
}

// FindTruth returns the stills' ground truth: coordinates.csv in dir, or else
// position_accuracy.csv in expected, by default dir's expected_results. It
// returns fs.ErrNotExist when there is neither.
func FindTruth(dir, expected string) (string, error) {
	if expected == "" {
		expected = filepath.Join(dir, "expected_results")
	}
	found := append(find(dir, "*", TruthFile), find(expected, "*", AccuracyFile)...)
	if len(found) == 0 {
		return "", absent(dir, "no ground truth for stills: neither %s nor %s exists", filepath.Join(dir, TruthFile), filepath.Join(expected, AccuracyFile))
	}
	return found[0], nil
}

var videoNames = []string{"*.mp4", "*.mov", "*.mkv", "*.avi"}

// absentError matches fs.ErrNotExist, and has a message of its own.
type absentError string

func (e absentError) Error() string      { return string(e) }
func (absentError) Is(target error) bool { return target == fs.ErrNotExist }

// absent says that dir lacks something, and names the command that imports what it holds instead.
func absent(dir, format string, args ...any) error {
	near := func(names ...string) []string { return append(find(dir, "*", names...), find(dir, "*/*", names...)...) }
	message := fmt.Sprintf(format, args...)
	videos, logs := near(videoNames...), near("*.tlog", "*.bin")
	if len(videos) > 0 {
		logs = append(logs, near("*.csv")...)
	}
	switch {
	case len(near(TelemetryFile, TruthFile)) > 0: // it is a data folder, with the other kind of data
	case len(logs) > 0:
		message += fmt.Sprintf("\n  make a data folder with: tierloop import flight %q %q --out DIR", logs[0], append(videos, "VIDEO")[0])
	case len(near("*.jpg", "*.jpeg")) > 0:
		message += fmt.Sprintf("\n  make a data folder with: tierloop import stills %q --out DIR", dir)
	}
	return exit.With(exit.Usage, absentError(message))
}

// find returns what lies at a depth below dir and matches a name in any case.
func find(dir, depth string, names ...string) (paths []string) {
	all, _ := fs.Glob(os.DirFS(dir), depth) // fails only for a bad pattern
	for _, entry := range all {
		base := strings.ToLower(path.Base(entry))
		if base[0] != '.' && slices.ContainsFunc(names, func(name string) bool { ok, _ := path.Match(name, base); return ok }) {
			paths = append(paths, filepath.Join(dir, entry))
		}
	}
	return paths
}
