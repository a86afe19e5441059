package cli

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/distribution/reference"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/docker/engine"
	"tierloop/internal/fc"
	"tierloop/internal/fc/sitl"
)

func sitlAddCommand() *cobra.Command {
	var options sitl.AddOptions
	cmd := &cobra.Command{
		Use:   "add " + adapterChoice() + " PATH",
		Short: "Make a simulator image from the makers' Linux binary",
		Long: "Make a simulator image from the makers' Linux binary (" + eachController(func(c fc.Controller) string { return c.Program }) + "), for \"run --fc real\".\n" +
			"The firmware is booted once in the new image, with no network, before that replaces the old one.",
		Args: cobra.MatchAll(cobra.ExactArgs(2), adapterArgument),
		RunE: func(cmd *cobra.Command, args []string) error {
			program, err := sitl.Inspect(e2e.Adapter(args[0]), args[1])
			if err != nil {
				return err
			}
			return addSimulator(cmd, options, func(*engine.Engine) (sitl.Program, error) { return program, nil })
		},
	}
	addImageFlags(cmd, &options)
	return cmd
}

func sitlPullCommand() *cobra.Command {
	var (
		options sitl.AddOptions
		given   fc.Release
	)
	cmd := &cobra.Command{
		Use:   "pull " + adapterChoice(),
		Short: "Download the makers' binary (" + eachController(func(c fc.Controller) string { return c.Version }) + "), and add it",
		Args:  cobra.MatchAll(cobra.ExactArgs(1), adapterArgument),
		RunE: func(cmd *cobra.Command, args []string) error {
			if sum, err := hex.DecodeString(given.SHA256); err != nil || len(sum) != 0 && len(sum) != sha256.Size {
				return exit.Errorf(exit.Usage, "--sha256 %q: want 64 hex digits", given.SHA256)
			}
			if u, err := url.Parse(given.URL); given.URL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https") {
				return exit.Errorf(exit.Usage, "--url %q: want an http or https address; for a file, use: tierloop sitl add %s PATH", given.URL, args[0])
			}
			return addSimulator(cmd, options, func(eng *engine.Engine) (sitl.Program, error) {
				return download(cmd, eng, e2e.Adapter(args[0]), given)
			})
		},
	}
	cmd.Flags().StringVar(&given.URL, "url", "", "download from this `ADDRESS`: a mirror, or another release")
	cmd.Flags().StringVar(&given.SHA256, "sha256", "", "the `CHECKSUM` to demand (default: the pinned release's, if one is known)")
	addImageFlags(cmd, &options)
	return cmd
}

func eachController(describe func(fc.Controller) string) string {
	var parts []string
	for _, c := range fc.All() {
		parts = append(parts, describe(c))
	}
	return strings.Join(parts, " or ")
}

func addImageFlags(cmd *cobra.Command, o *sitl.AddOptions) {
	cmd.Flags().StringVar(&o.Image, "image", "", "give the image this `NAME`, to bind as fc.<adapter>.image, and leave the default one alone")
	cmd.Flags().StringVar(&o.Base, "base", "", "take the libraries from this `IMAGE` (default: this machine's on Linux, else "+sitl.DefaultBase+")")
}

func download(cmd *cobra.Command, eng *engine.Engine, adapter e2e.Adapter, given fc.Release) (sitl.Program, error) {
	arch, err := eng.Arch(cmd.Context())
	if err != nil {
		return sitl.Program{}, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return sitl.Program{}, err
	}
	c, err := fc.Named(string(adapter))
	if err != nil {
		return sitl.Program{}, err
	}
	pinned := c.Pinned(arch)
	release := fc.Release{URL: cmp.Or(given.URL, pinned.URL), SHA256: cmp.Or(strings.ToLower(given.SHA256), pinned.SHA256)}
	var bar io.Writer
	if term.IsTerminal(int(os.Stderr.Fd())) {
		bar = os.Stderr
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "getting", release.URL)
	program, err := sitl.Download(cmd.Context(), adapter, release, filepath.Join(cache, "tierloop", "firmware"), bar)
	if err != nil {
		return program, err
	}
	checked := "its SHA-256 is the expected one"
	if release.SHA256 == "" {
		checked = "not checked, since no checksum is known: pin the one below with --sha256"
	}
	fmt.Fprintf(cmd.OutOrStdout(), "saved %s (%s)\n", program.Path, checked)
	return program, nil
}

func addSimulator(cmd *cobra.Command, options sitl.AddOptions, get func(*engine.Engine) (sitl.Program, error)) error {
	for flag, name := range map[string]string{"image": options.Image, "base": options.Base} {
		if _, err := reference.ParseNormalizedNamed(name); name != "" && err != nil {
			return exit.Errorf(exit.Usage, "--%s %q: %w", flag, name, err)
		}
	}
	eng, err := engine.Connect(cmd.Context())
	if err != nil {
		return err
	}
	defer eng.Close()
	program, err := get(eng)
	if err != nil {
		return err
	}
	options.Progress = cmd.ErrOrStderr()
	version, err := sitl.Add(cmd.Context(), eng, program, options)
	if err != nil {
		return err
	}
	use := "--fc real"
	if options.Image != "" {
		use = fmt.Sprintf("--set fc.%[1]s.image=%[2]s --set fc.%[1]s.binary=%[3]s", program.Adapter, options.Image, sitl.AddedBinary(program.Adapter))
	}
	fmt.Fprintf(cmd.OutOrStdout(), "added %s as %s\n  SHA-256 %s\n  use it: tierloop run %s\n",
		version, cmp.Or(options.Image, sitl.AddedImage(program.Adapter)), program.SHA256, use)
	return nil
}
