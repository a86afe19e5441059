package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"tierloop/internal/base/exit"
)

// FFmpegVersion identifies the decoder, on which the frames' bytes depend.
func FFmpegVersion(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "ffmpeg", "-version").Output()
	if err != nil {
		return "", exit.Errorf(exit.NoVerdict, "decoding a video needs ffmpeg: %w\n  install it, or bind a folder of frames instead", err)
	}
	return string(out), nil
}

// DecodeVideo writes up to count JPEG frames into dir. Frame n is the one on
// screen at n/rate seconds.
func DecodeVideo(ctx context.Context, video, dir string, rate float64, count int) error {
	video, err := filepath.Abs(video)
	if err != nil {
		return err
	}
	// With fps's default rounding, every frame would be half a period early.
	filter := fmt.Sprintf("setpts=PTS-STARTPTS,fps=%g:round=up", rate)
	cmd := exec.CommandContext(ctx, "ffmpeg", "-nostdin", "-v", "error", "-xerror",
		"-protocol_whitelist", "file", "-i", "file:"+video,
		"-map", "0:v:0", "-vf", filter, "-frames:v", strconv.Itoa(count),
		// The encoder's output would otherwise depend on the number of cores and their kind.
		"-threads", "1", "-bitexact", "-sws_flags", "+bitexact+accurate_rnd", "-dct", "int",
		"-pix_fmt", "yuvj420p", "-q:v", "2", "-start_number", "0", "%06d.jpg")
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if _, ended := errors.AsType[*exec.ExitError](err); ended && ctx.Err() == nil {
		return exit.Errorf(exit.Usage, "%s: ffmpeg cannot decode it: %.500s", video, strings.TrimSpace(string(out)))
	}
	return err
}

// Video is what a video's file holds, which is less than its header says when it is half written.
type Video struct {
	Length time.Duration
	Rate   float64 // frames a second, on average
}

// ProbeVideo reads the times of all frames, without decoding them.
func ProbeVideo(ctx context.Context, path string) (Video, error) {
	out, err := exec.CommandContext(ctx, "ffprobe", "-v", "error", "-protocol_whitelist", "file", "-select_streams", "v:0",
		"-show_entries", "packet=pts_time,dts_time,flags", "-of", "csv=p=0", "file:"+path).Output()
	if failure, ended := errors.AsType[*exec.ExitError](err); ended && ctx.Err() == nil {
		return Video{}, exit.Errorf(exit.Usage, "%s: ffmpeg cannot decode it, so it is no video or is half written: %.500s", path, bytes.TrimSpace(failure.Stderr))
	} else if err != nil {
		return Video{}, exit.Errorf(exit.NoVerdict, "reading a video needs ffmpeg: %w\n  install it, or bind a folder of frames instead", err)
	}
	first, last, frames := math.Inf(1), math.Inf(-1), 0.0
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, "D") { // the container says to discard it
			continue
		}
		for cell := range strings.SplitSeq(line, ",") {
			if at, err := strconv.ParseFloat(cell, 64); err == nil {
				first, last, frames = min(first, at), max(last, at), frames+1
				break
			}
		}
	}
	if !(last > first) || last-first > 1e6 {
		return Video{}, exit.Errorf(exit.Usage, "%s has fewer than two frames, or does not say when they were taken", path)
	}
	rate := (frames - 1) / (last - first)
	return Video{time.Duration(frames / rate * float64(time.Second)), rate}, nil
}
