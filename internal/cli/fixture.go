package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tierloop/e2e/flight"
	"tierloop/internal/base/exit"
	"tierloop/internal/config"
	"tierloop/internal/data/fixture"
	"tierloop/internal/data/tilecache"
)

type fixtureFlags struct {
	config                           *config.Flags
	out, density, tiles, descriptors string
	dimension                        int
	margin                           float64
	options                          fixture.Options
}

func fixtureBuildCommand() *cobra.Command {
	var f fixtureFlags
	cmd := &cobra.Command{
		Use:   "build NAME --out DIR",
		Short: "Write a fixture into a folder",
		Long:  "Write a fixture into a folder. The same input, seed and reference date give the same bytes.\n\nNames:",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return f.build(cmd, args[0]) },
	}
	for _, b := range fixture.Builders {
		cmd.ValidArgs = append(cmd.ValidArgs, b.Name)
		cmd.Long += fmt.Sprintf("\n  %-28s%s", b.Name, b.Summary)
	}
	set := cmd.Flags()
	f.config = config.AddFileFlags(set)
	set.StringVar(&f.out, "out", "", "New or empty `folder` to write into")
	set.Int64("seed", 0, "Seed (run.seed)")
	set.String("reference-date", "", "The `day` from which tile ages count, as YYYY-MM-DD (run.reference_date; default today)")
	set.String("input", "", "The `folder` with your flight and stills (data.dir; default synthetic ones)")
	set.StringVar(&f.tiles, "tiles", "", "The `folder` with your tiles: ZOOM/X/Y.jpg, or a manifest.csv (default synthetic ones)")
	set.StringVar(&f.descriptors, "descriptors", "", "CSV `file` with your descriptors (default synthetic ones)")
	set.IntVar(&f.dimension, "dimension", 0, "Values in a synthetic descriptor (default 256)")
	set.Float64Var(&f.margin, "margin", 0, "How many `metres` of synthetic tiles around the flight and the stills (default 250)")
	set.IntSliceVar(&f.options.Months, "months", nil, "Tile ages (default 7,13)")
	set.DurationVar(&f.options.Length, "duration", 0, "Length of the flight (default all of it)")
	set.StringVar(&f.density, "density", "medium", "Outliers: light (1 frame in 100), medium (1 in 10) or heavy (1 in 3)")
	set.DurationSliceVar(&f.options.Windows, "window", nil, "Blackout `lengths`")
	set.Lookup("window").DefValue = "5s,15s,35s" // help would print the empty list as a default
	set.BoolVar(&f.options.NoSpoof, "no-spoof", false, "Black out without spoofing the GPS")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}

func (f *fixtureFlags) build(cmd *cobra.Command, name string) error {
	i := slices.Index(cmd.ValidArgs, name)
	if i < 0 {
		return exit.Errorf(exit.Usage, "there is no fixture %q: want one of\n  %s", name, strings.Join(cmd.ValidArgs, "\n  "))
	}
	builder := fixture.Builders[i]
	if err := f.check(cmd, builder); err != nil {
		return exit.With(exit.Usage, err)
	}
	source, err := f.source(cmd)
	if err != nil {
		return err
	}
	sum, err := builder.Build(cmd.Context(), source, f.out, f.options)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s  %s (seed %d, reference date %s)\n", sum, name, source.Seed, source.ReferenceDate.Format(time.DateOnly))
	return nil
}

// check refuses a flag that would have no effect, as well as a bad value.
func (f *fixtureFlags) check(cmd *cobra.Command, builder fixture.Builder) error {
	given := cmd.Flags().Changed
	for _, other := range fixture.Builders {
		for _, flag := range other.Flags {
			if given(flag) && !slices.Contains(builder.Flags, flag) {
				return fmt.Errorf("--%s does not apply to %s", flag, builder.Name)
			}
		}
	}
	f.options.Every = map[string]int{"light": flight.Light, "medium": flight.Medium, "heavy": flight.Heavy}[f.density]
	switch {
	case f.out == "":
		return errors.New("--out is empty: name a folder")
	case f.options.Every == 0:
		return fmt.Errorf("--density is %q, want light, medium or heavy", f.density)
	case given("dimension") && (f.dimension < 1 || f.dimension > tilecache.MaxDimension):
		return fmt.Errorf("--dimension is %d, want 1 to %d", f.dimension, tilecache.MaxDimension)
	case given("margin") && !(f.margin > 0):
		return fmt.Errorf("--margin is %g, want more than 0", f.margin)
	case given("margin") && given("tiles"):
		return errors.New("--margin applies to synthetic tiles, not to --tiles")
	case given("duration") && f.options.Length < time.Second:
		return fmt.Errorf("--duration is %v, want at least 1s", f.options.Length)
	case given("input") && builder.Name == "synthetic-flight":
		return errors.New("--input does not apply to synthetic-flight")
	}
	return nil
}

func (f *fixtureFlags) source(cmd *cobra.Command) (*fixture.Source, error) {
	set := cmd.Flags()
	c, err := loadWithShorthands(cmd, f.config, map[string]string{"seed": "run.seed", "reference-date": "run.reference_date", "input": "data.dir"})
	if err != nil {
		return nil, err
	}
	source := fixture.For(c)
	if set.Changed("input") {
		source.DataDir = c.Data.Dir // even where run.data asks for synthetic data
	}
	if f.descriptors != "" && f.tiles == "" {
		f.tiles = source.TileCacheDir // new descriptors for the bound tiles
	}
	if f.tiles != "" || set.Changed("dimension") || set.Changed("margin") {
		source.TileCacheDir = ""
	}
	source.Tiles, source.Descriptors, source.Dimension, source.MarginM = f.tiles, f.descriptors, f.dimension, f.margin
	return source, nil
}
