package cli

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tierloop/e2e/geo"
	"tierloop/internal/base/exit"
	"tierloop/internal/data/importer"
	"tierloop/internal/data/tilecache"
)

func importCommand() *cobra.Command {
	return group("import", "Make a data folder or a tile cache from what a team has", importFlightCommand(), importMapCommand(), importStillsCommand())
}

// importInto adds --out to a command, and has it run work.
func importInto(cmd *cobra.Command, work func(args []string, out importer.Output) error) *cobra.Command {
	dir := cmd.Flags().String("out", "", "New or empty `folder` to write into")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dir == "" {
			return exit.Errorf(exit.Usage, "--out is empty: name a folder")
		}
		return work(args, importer.Output{Dir: *dir, Log: cmd.OutOrStdout()})
	}
	return cmd
}

func importFlightCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "flight LOG [VIDEO] --out DIR",
		Short: "Make a data folder from an autopilot's log and the flight's video",
		Long: "Make a data folder from a .tlog, an ArduPilot DataFlash .bin or a CSV export of either, and the flight's video.\n" +
			"Times are seconds from the start of the log.",
		Args: cobra.RangeArgs(1, 2),
	}
	var o importer.FlightOptions
	seconds := func(into **time.Duration, name, usage string) {
		cmd.Flags().Func(name, usage, func(text string) error {
			value, err := time.ParseDuration(text + "s")
			if err != nil || strings.HasSuffix(text, "m") {
				value, err = time.ParseDuration(text)
			}
			if err != nil || value.Abs() > 1000*time.Hour {
				return errors.New("want seconds, such as 12.5")
			}
			*into = &value
			return nil
		})
	}
	seconds(&o.Offset, "offset", "The `time` of the video's first frame (default where its turning fits the gyros)")
	seconds(&o.From, "from", "Keep the flight from this `time` on (default its longest part in the air)")
	seconds(&o.To, "to", "Keep the flight until this `time`")
	return importInto(cmd, func(args []string, out importer.Output) error {
		if len(args) == 1 && o.Offset != nil {
			return exit.Errorf(exit.Usage, "--offset needs a video")
		}
		return importer.Flight(cmd.Context(), args[0], append(args, "")[1], out, o)
	})
}

func importMapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "map SOURCE --out DIR",
		Short: "Make a tile cache from a GeoTIFF, an MBTiles file or a folder of tiles",
		Long: "Make a tile cache, which also serves as world.map. SOURCE is a folder of ZOOM/X/Y tiles (JPEG, PNG or WebP),\n" +
			"an .mbtiles file, or any raster that GDAL reads. The last two need GDAL's programs.",
		Args: cobra.ExactArgs(1),
	}
	var o importer.MapOptions
	set := cmd.Flags()
	set.TimeVar(&o.Captured, "captured", time.Time{}, []string{time.DateOnly}, "The `day` on which the imagery was taken, as YYYY-MM-DD (default today)")
	set.IntVar(&o.Zoom, "zoom", 0, "The one zoom `level` to write (default all that tiles have; for a raster, what keeps its detail, up to 20)")
	set.BoolVar(&o.TMS, "tms", false, "A folder's rows count from the south, though it does not say so")
	set.StringVar(&o.SRS, "srs", "", "The `projection` of a raster that names none, such as EPSG:32636")
	corners := set.Float64Slice("corners", nil, "Where a plain picture lies: `LAT,LON` of its top left, top right and bottom left corners")
	set.Lookup("corners").DefValue = ""
	return importInto(cmd, func(args []string, out importer.Output) error {
		for c := *corners; len(c) >= 2 && math.Abs(c[0]) <= 90 && math.Abs(c[1]) <= 180; c = c[2:] {
			o.Corners = append(o.Corners, geo.Point{Lat: c[0], Lon: c[1]})
		}
		switch {
		case set.Changed("zoom") && (o.Zoom < 1 || o.Zoom > tilecache.MaxZoom):
			return exit.Errorf(exit.Usage, "--zoom is %d, want 1 to %d", o.Zoom, tilecache.MaxZoom)
		case set.Changed("corners") && (len(*corners) != 6 || len(o.Corners) != 3):
			return exit.Errorf(exit.Usage, "--corners is %v, want three pairs of latitude and longitude", *corners)
		case set.Changed("corners") && o.SRS != "":
			return exit.Errorf(exit.Usage, "--corners and --srs are both given: give one")
		}
		return importer.Map(cmd.Context(), args[0], out, o)
	})
}

func importStillsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stills DIR --out DIR",
		Short: "Make a data folder from geotagged photographs",
		Long:  "Make a data folder from the JPEG files at or below DIR, with position, height and attitude from their EXIF and XMP.",
		Args:  cobra.ExactArgs(1),
	}
	var o importer.StillsOptions
	cmd.Flags().IntVar(&o.Width, "width", 0, "Scale them to so many `pixels` (default the size that most have)")
	ground := cmd.Flags().Float64("ground-alt", 0, "The ground's `metres` above sea level; heights are then the photographs' altitudes less this")
	return importInto(cmd, func(args []string, out importer.Output) error {
		if cmd.Flags().Changed("width") && (o.Width < 16 || o.Width > 8192) {
			return exit.Errorf(exit.Usage, "--width is %d, want 16 to 8192", o.Width)
		} else if math.IsNaN(*ground) {
			return exit.Errorf(exit.Usage, "--ground-alt is not a number")
		} else if cmd.Flags().Changed("ground-alt") {
			o.GroundAltM = ground
		}
		return importer.Stills(cmd.Context(), args[0], out, o)
	})
}
