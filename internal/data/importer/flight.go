package importer

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
	"tierloop/internal/data/align"
	"tierloop/internal/data/flightlog"
	"tierloop/internal/data/input"
)

const videoFile = "flight.mp4"

// FlightOptions override what Flight would find out. Times count from the start of the log.
type FlightOptions struct {
	Offset   *time.Duration // of the video's first frame
	From, To *time.Duration // the part to keep. Default: the longest that is in the air.
}

// Flight makes a data folder from an autopilot's log and the video of that flight, which may be "".
func Flight(ctx context.Context, logPath, videoPath string, out Output, o FlightOptions) error {
	sources := slices.DeleteFunc([]string{logPath, videoPath}, func(path string) bool { return path == "" })
	return out.fill(func() error {
		log, err := flightlog.Read(ctx, logPath)
		if err != nil {
			return err
		}
		for _, note := range log.Notes {
			out.say("%s: %s", filepath.Base(logPath), note)
		}
		rows, err := o.choose(log.Rows, 0, math.MaxInt64, Output{Log: io.Discard})
		if err == nil {
			err = input.CheckTelemetry(rows) // before the long work on the video
		}
		if err != nil {
			return exit.Errorf(exit.Usage, "%s: %w", logPath, err)
		}
		if videoPath == "" {
			rows, err = o.choose(log.Rows, 0, math.MaxInt64, out)
		} else {
			rows, err = o.addVideo(ctx, log.Rows, videoPath, out)
		}
		if err != nil {
			return err
		}
		start, length := rows[0].At, rows[len(rows)-1].At-rows[0].At
		clipped := 0
		for i := range rows {
			rows[i].At -= start
			clipped += clip(&rows[i].Acc) + clip(&rows[i].Gyro) + clip(&rows[i].Mag)
		}
		if clipped > 0 {
			out.say("%d values of the IMU are clipped to the 16 bits that MAVLink has for them", clipped)
		}
		if err := disk.Replace(filepath.Join(out.Dir, input.TelemetryFile), 0o644, func(w io.Writer) error { return input.WriteTelemetry(w, rows) }); err != nil {
			return err
		}
		out.say("kept %.1f s to %.1f s of the log: %d rows at %.3g Hz, from %v", start.Seconds(), (start + length).Seconds(),
			len(rows), float64(len(rows)-1)/length.Seconds(), rows[0].Position)
		if videoPath == "" {
			out.say("put its frames in %s, the first of them at the first row", filepath.Join(out.Dir, input.FramesDir))
		}
		out.say("use it with: --set data.dir=%s", out.Dir)
		return nil
	}, sources...)
}

// clip returns how many of the values it changed.
func clip(values *[3]float64) (changed int) {
	for i, value := range values {
		if values[i] = min(max(value, math.MinInt16), math.MaxInt16); values[i] != value {
			changed++
		}
	}
	return changed
}

// choose returns the longest wanted part of the rows between two times.
func (o FlightOptions) choose(rows []flight.Row, from, to time.Duration, out Output) ([]flight.Row, error) {
	least, lack := float64(flightlog.AirborneM), fmt.Sprintf("is never %d m above home: choose a part with --from and --to", flightlog.AirborneM)
	if o.From != nil {
		from = max(from, *o.From)
	}
	if o.To != nil {
		to = min(to, *o.To)
	}
	if o.From != nil || o.To != nil {
		least, lack = math.Inf(-1), "has no position between --from and --to"
	}
	index := func(at time.Duration) int {
		return sort.Search(len(rows), func(i int) bool { return rows[i].At >= at })
	}
	parts := flightlog.Parts(rows[index(from):index(max(from, to))], least)
	if parts == nil {
		return nil, fmt.Errorf("the aircraft %s (the log has positions from %.1f s to %.1f s)", lack, rows[0].At.Seconds(), rows[len(rows)-1].At.Seconds())
	}
	slices.SortStableFunc(parts, func(a, b []flight.Row) int { return cmp.Compare(b[len(b)-1].At-b[0].At, a[len(a)-1].At-a[0].At) })
	var others []string
	for _, part := range parts[1:] {
		others = append(others, fmt.Sprintf("%.1f s to %.1f s", part[0].At.Seconds(), part[len(part)-1].At.Seconds()))
	}
	out.leftOut("as a landing or a gap in the log parts them from the longest", others)
	if len(parts[0]) > input.MaxRows {
		return nil, fmt.Errorf("the flight has %d rows, and the limit is %d: choose a part with --from and --to", len(parts[0]), input.MaxRows)
	}
	return parts[0], nil
}

// addVideo writes the part of the video that has rows, and returns those.
func (o FlightOptions) addVideo(ctx context.Context, log []flight.Row, path string, out Output) ([]flight.Row, error) {
	video, err := input.ProbeVideo(ctx, path)
	if err != nil {
		return nil, err
	}
	motion, err := watch(ctx, path, video, out)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	match, unclear := align.Find(motion, log)
	offset := match.Offset
	switch {
	case o.Offset != nil:
		offset = *o.Offset
		if unclear == nil && (offset-match.Offset).Abs().Seconds() > max(0.1, 1/video.Rate) {
			out.say("warning: --offset is %v, but the turning in the picture says %v", offset, match)
		}
	case unclear != nil:
		return nil, exit.Errorf(exit.Usage, "cannot tell where in the log %s starts: %w\n  if it is of this flight, give --offset, and check %s", path, unclear, input.AlignmentFile)
	default:
		out.say("the video starts at %v", match)
	}

	rows, err := o.choose(log, offset, offset+video.Length, out)
	if err == nil {
		err = input.CheckTelemetry(rows)
	}
	if err != nil {
		return nil, exit.Errorf(exit.Usage, "during %s, which is from %.1f s to %.1f s of the log, %w", path, offset.Seconds(), (offset + video.Length).Seconds(), err)
	}
	// The first frame belongs to the first row, so start at a row that has one close by.
	first, frame := 0, func(row int) float64 { return (rows[row].At - offset).Seconds() * video.Rate }
	for i := 1; i < len(rows)/2 && rows[i].At-rows[0].At < time.Second; i++ {
		if math.Abs(math.Remainder(frame(i), 1)) < math.Abs(math.Remainder(frame(first), 1))-0.01 {
			first = i
		}
	}
	if err := cutVideo(ctx, path, video, int(math.Round(frame(first))), int(frame(len(rows)-1))+1, out); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	rows = rows[first:]
	picture := filepath.Join(out.Dir, input.AlignmentFile)
	out.say("check the alignment in %s", picture)
	return rows, disk.Create(picture, func(w io.Writer) error { return align.Draw(w, motion, log, offset, rows[0].At, rows[len(rows)-1].At) })
}

// ffmpeg gives filters a video's frames at an even rate, numbered from zero.
func ffmpeg(ctx context.Context, path string, video input.Video, filters string, read func(io.Reader) error, output ...string) error {
	filters = fmt.Sprintf("setpts=PTS-STARTPTS,fps=%.6f,%s", video.Rate, filters)
	return stream(ctx, read, "ffmpeg", slices.Concat(words("-nostdin -v error -protocol_whitelist file -i"),
		[]string{"file:" + path, "-map", "0:v:0", "-vf", filters}, output)...)
}

// watch measures how the picture moves.
func watch(ctx context.Context, path string, video input.Video, out Output) (*align.Motion, error) {
	step := math.Ceil(video.Rate / align.MaxRate)
	motion := &align.Motion{Rate: video.Rate / step}
	bar := out.progress("watching the video", int(video.Length.Seconds()*motion.Rate)+1)
	defer bar.Close()
	filters := fmt.Sprintf("framestep=%g,scale=%d:%d:force_original_aspect_ratio=increase:flags=area,crop=%[2]d:%[3]d", step, align.Width, align.Height)
	return motion, ffmpeg(ctx, path, video, filters, func(r io.Reader) error {
		for frame := make([]byte, align.Width*align.Height); ; {
			if _, err := io.ReadFull(r, frame); err != nil {
				return nil //nolint:nilerr // ffmpeg's exit status says whether this is the end
			}
			motion.Add(frame)
			_ = bar.Add(1)
		}
	}, words("-f rawvideo -pix_fmt gray -")...)
}

// cutVideo encodes frames again, as copying can only start at a key frame. Every build of ffmpeg has this encoder.
func cutVideo(ctx context.Context, path string, video input.Video, first, end int, out Output) error {
	bar := out.progress("cutting the video", end-first)
	defer bar.Close()
	rate := fmt.Sprintf("%.0f/%d", video.Rate*250, 250) // its time base has 16 bits
	if video.Rate < 65 {
		rate = fmt.Sprintf("%.0f/%d", video.Rate*1001, 1001)
	}
	filters := fmt.Sprintf("trim=start_frame=%d:end_frame=%d,setpts=PTS-STARTPTS", first, end)
	return ffmpeg(ctx, path, video, filters, func(r io.Reader) error {
		lines := bufio.NewScanner(r)
		for lines.Scan() {
			if done, ok := strings.CutPrefix(lines.Text(), "frame="); ok {
				frames, _ := strconv.Atoi(done)
				_ = bar.Set(frames)
			}
		}
		return lines.Err()
	}, append(words("-r %s -frames:v %d -c:v mpeg4 -q:v 2 -pix_fmt yuv420p -map_metadata -1 -progress pipe:1", rate, end-first), "file:"+filepath.Join(out.Dir, videoFile))...)
}
