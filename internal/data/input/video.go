package input

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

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
