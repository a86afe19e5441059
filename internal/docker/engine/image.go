package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
	"github.com/docker/docker/client"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"tierloop/internal/base/exit"
)

// Image returns a local image's id and settings. See IsNotFound.
func (e *Engine) Image(ctx context.Context, ref string) (image.InspectResponse, error) {
	return call(ctx, e, func(ctx context.Context) (image.InspectResponse, error) { return e.api.ImageInspect(ctx, ref) })
}

// Images lists the images that have all these labels.
func (e *Engine) Images(ctx context.Context, labels ...string) ([]image.Summary, error) {
	return call(ctx, e, func(ctx context.Context) ([]image.Summary, error) {
		return e.api.ImageList(ctx, image.ListOptions{Filters: labelled(labels)})
	})
}

// Tags lists the image names that match a pattern such as "name:1.*".
func (e *Engine) Tags(ctx context.Context, pattern string) (tags []string, err error) {
	images, err := call(ctx, e, func(ctx context.Context) ([]image.Summary, error) {
		return e.api.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("reference", pattern))})
	})
	for _, summary := range images {
		for _, tag := range summary.RepoTags { // some engines list the image's other names too
			if matches, _ := path.Match(pattern, tag); matches {
				tags = append(tags, tag)
			}
		}
	}
	return tags, err
}

// Untag removes a name. The image goes with its last one, unless a container runs it.
func (e *Engine) Untag(ctx context.Context, name string) error {
	return ignoreNotFound(e.do(ctx, func(ctx context.Context) error {
		_, err := e.api.ImageRemove(ctx, name, image.RemoveOptions{Force: true})
		return err
	}))
}

// Tag gives an image another name.
func (e *Engine) Tag(ctx context.Context, ref, name string) error {
	return e.do(ctx, func(ctx context.Context) error {
		if e.api.ImageTag(ctx, ref, name) == nil {
			return nil
		}
		return e.api.ImageTag(ctx, ref, name) // on the containerd store, one of two who move a name at once fails
	})
}

// RemoveImage removes an image, if it is there. One in use is a conflict.
func (e *Engine) RemoveImage(ctx context.Context, ref string) error {
	return ignoreNotFound(e.do(ctx, func(ctx context.Context) error {
		_, err := e.api.ImageRemove(ctx, ref, image.RemoveOptions{PruneChildren: true})
		return err
	}))
}

// Load adds the images in the archive that write makes, as docker load does.
func (e *Engine) Load(ctx context.Context, write func(io.Writer) error) error {
	return e.stream(ctx, func(ctx context.Context) error {
		return piped(write, func(archive io.Reader) error {
			answer, err := e.api.ImageLoad(ctx, archive, client.ImageLoadWithQuiet(true))
			if err != nil {
				return err
			}
			defer answer.Body.Close()
			return follow(answer.Body, func(message) {})
		})
	})
}

// Commit saves a container as the image ref, with Dockerfile instructions applied.
func (e *Engine) Commit(ctx context.Context, id, ref string, instructions ...string) error {
	return e.stream(ctx, func(ctx context.Context) error {
		_, err := e.api.ContainerCommit(ctx, id, container.CommitOptions{Reference: ref, Changes: instructions})
		return err
	})
}

// Pull fetches an image with the credentials that the docker command would
// use. It writes one line to progress, and a bar if that is a terminal.
func (e *Engine) Pull(ctx context.Context, ref, platform string, progress io.Writer) error {
	auth, err := credentials(ref)
	if err != nil {
		return err
	}
	fmt.Fprintln(progress, "pulling", ref)
	file, _ := progress.(*os.File)
	bar := progressbar.NewOptions64(1, progressbar.OptionSetWriter(progress), progressbar.OptionShowBytes(true),
		progressbar.OptionSetVisibility(file != nil && term.IsTerminal(int(file.Fd()))),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	defer bar.Close()
	err = e.stream(ctx, func(ctx context.Context) error {
		messages, err := e.api.ImagePull(ctx, ref, image.PullOptions{RegistryAuth: auth, Platform: platform})
		if err != nil {
			return err
		}
		defer messages.Close()
		fetched := map[string]int64{}
		return follow(messages, func(m message) {
			if m.Status != "Downloading" {
				return
			}
			before, known := fetched[m.ID]
			if !known {
				bar.AddMax64(max(m.ProgressDetail.Total, 0))
			}
			fetched[m.ID] = m.ProgressDetail.Current
			_ = bar.Add64(m.ProgressDetail.Current - before) // a bar that cannot be drawn stops no pull
		})
	})
	if err != nil {
		return fmt.Errorf("cannot pull %s: %w\n  check the name, and that docker pull can fetch it (docker login)", ref, err)
	}
	return nil
}

func credentials(ref string) (string, error) {
	named, err := reference.ParseNormalizedNamed(ref)
	if err != nil {
		return "", exit.Errorf(exit.Usage, "image %q: %w", ref, err)
	}
	settings, err := userSettings()
	if err != nil {
		return "", err
	}
	server := reference.Domain(named)
	if server == "docker.io" {
		server = "https://index.docker.io/v1/" // the key that docker login stores
	}
	login, err := settings.GetAuthConfig(server)
	if err != nil {
		return "", fmt.Errorf("credentials for %s: %w", server, err)
	}
	return registry.EncodeAuthConfig(registry.AuthConfig{
		Username: login.Username, Password: login.Password, ServerAddress: server,
		IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken,
	})
}

// message is one line of the engine's account of a pull or a load.
type message struct {
	ID, Status, Error string
	ProgressDetail    struct{ Current, Total int64 }
}

func follow(messages io.Reader, each func(message)) error {
	for decoder := json.NewDecoder(messages); ; {
		var m message
		switch err := decoder.Decode(&m); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case m.Error != "":
			return errors.New(m.Error)
		}
		each(m)
	}
}

// Build runs docker build with these arguments, so that BuildKit, ignore
// files and credentials work as they do for the user.
func (e *Engine) Build(ctx context.Context, args, env []string, stdin io.Reader, output io.Writer) error {
	return e.stream(ctx, func(ctx context.Context) error {
		build := func(args ...string) *exec.Cmd {
			cmd := exec.CommandContext(ctx, "docker", append([]string{"build"}, args...)...)
			// An attestation holds the time, and so would give each build of one source a new id.
			cmd.Env = slices.Concat(os.Environ(), e.cliEnv, env, []string{"BUILDX_NO_DEFAULT_ATTESTATIONS=1"})
			cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
			cmd.WaitDelay, cmd.SysProcAttr = 2*time.Second, endsWithUs()
			return cmd
		}
		// A Buildx builder in a container keeps its result unless told. The classic builder refuses the flag.
		if help, _ := build("--help").Output(); bytes.Contains(help, []byte("--load")) {
			args = append([]string{"--load"}, args...)
		}
		cmd := build(args...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, output, output
		return cmd.Run()
	})
}
