package sitl

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/go-units"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/linuxbuild"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
	"tierloop/internal/docker/stack"
)

const (
	// DefaultBase supplies the C and C++ libraries when this machine cannot.
	DefaultBase = "debian:13-slim"
	// ChecksumLabel is the image label that holds the firmware's SHA-256.
	ChecksumLabel = "tierloop.firmware.sha256"

	maxSize = 256 << 20 // ten times an unstripped ArduPlane
)

// Program is a simulator on this machine.
type Program struct {
	Adapter e2e.Adapter
	Path    string
	Arch    string // as GOARCH spells it
	SHA256  string
}

// Inspect checks, without running it, that path is the adapter's Linux simulator.
func Inspect(adapter e2e.Adapter, path string) (Program, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return Program{}, exit.With(exit.Usage, err)
	case !info.Mode().IsRegular():
		return Program{}, exit.Errorf(exit.Usage, "%s is not a file: name the program itself, usually %s", path, controller(adapter).Program)
	case info.Size() > maxSize:
		return Program{}, exit.Errorf(exit.Usage, "%s has %s, and the limit is %s", path, units.BytesSize(float64(info.Size())), units.BytesSize(maxSize))
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return Program{}, exit.With(exit.Usage, err)
	}
	arch, err := identify(adapter, content)
	if err != nil {
		return Program{}, exit.Errorf(exit.Usage, "%s %w", path, err)
	}
	return Program{adapter, path, arch, fmt.Sprintf("%x", sha256.Sum256(content))}, nil
}

func identify(adapter e2e.Adapter, content []byte) (arch string, err error) {
	c := controller(adapter)
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return "", fmt.Errorf("is not a whole Linux program (%w)\n  it runs in a container, so take the Linux build of %s on every system", err, c.Program)
	}
	if arch = linuxbuild.Architecture(file.Machine); arch == "" {
		return "", fmt.Errorf("is for %s, want the x86-64 or AArch64 simulator", file.Machine)
	}
	for _, mark := range c.Marks {
		if !bytes.Contains(content, []byte(mark)) {
			return "", fmt.Errorf("is not %s's simulator (%s), or is too old: it lacks the text %q", c.Title, c.Program, mark)
		}
	}
	return arch, nil
}

// AddOptions says how to make an image.
type AddOptions struct {
	Image    string    // its name; the default is AddedImage
	Base     string    // an image with the libraries; the default is this machine's own, else DefaultBase
	Progress io.Writer // for pulling the base
}

// Add makes an image around the program and returns the version that it gave
// when it booted there. An image of that name is replaced only after that.
func Add(ctx context.Context, eng *engine.Engine, p Program, o AddOptions) (version string, err error) {
	candidate := "tierloop-sitl-candidate:" + rand.Text()
	if err := build(ctx, eng, candidate, p, o); err != nil {
		return "", err
	}
	tidy := context.WithoutCancel(ctx)
	defer func() { err = errors.Join(err, eng.RemoveImage(tidy, candidate)) }()
	service, args, err := Service(ctx, eng, p.Adapter, candidate, "")
	if err != nil {
		return "", err
	}
	if version, err = bootOnce(ctx, eng, service.Ref, append([]string{"internal", "boot", string(p.Adapter)}, args...)); err != nil {
		return "", errors.Join(fmt.Errorf("%s does not work in a container: %w", p.Path, err), eng.RemoveImage(tidy, service.Ref))
	}
	return version, eng.Tag(ctx, candidate, cmp.Or(o.Image, AddedImage(p.Adapter)))
}

func build(ctx context.Context, eng *engine.Engine, ref string, p Program, o AddOptions) error {
	labels := map[string]string{ChecksumLabel: p.SHA256}
	if o.Base == "" && runtime.GOOS == "linux" && runtime.GOARCH == p.Arch {
		program, err := linuxbuild.Of(ctx, p.Path)
		if err != nil {
			return fmt.Errorf("%w\n  or take the libraries from an image: --base %s", err, DefaultBase)
		}
		_, err = image.Around(ctx, eng, ref, program, AddedBinary(p.Adapter), labels)
		return err
	}
	base := cmp.Or(o.Base, DefaultBase)
	found, err := eng.Image(ctx, base)
	if engine.IsNotFound(err) || err == nil && found.Architecture != p.Arch {
		err = eng.Pull(ctx, base, "linux/"+p.Arch, o.Progress)
	}
	if err != nil {
		return err
	}
	_, err = image.Onto(ctx, eng, ref, base, p.Arch, p.Path, AddedBinary(p.Adapter), labels)
	return err
}

// bootOnce runs a command of ours in the image, with no network, and returns what it printed.
func bootOnce(ctx context.Context, eng *engine.Engine, ref string, command []string) (_ string, err error) {
	id, err := eng.Create(ctx, engine.Spec{
		Name:   "tierloop-sitl-" + rand.Text(),
		Config: container.Config{Image: ref, Cmd: command, Labels: map[string]string{stack.LabelRun: "sitl-add"}},
		Host:   container.HostConfig{NetworkMode: "none", CapDrop: []string{"ALL"}},
	})
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, eng.Remove(context.WithoutCancel(ctx), id)) }()
	stdio, err := eng.Attach(ctx, id, engine.AttachOptions{})
	if err != nil {
		return "", err
	}
	defer stdio.Close()
	defer context.AfterFunc(ctx, func() { _ = stdio.Close() })()
	if err := eng.Start(ctx, id); err != nil {
		return "", err
	}
	output, err := io.ReadAll(stdio)
	if err != nil {
		return "", err
	}
	status, err := eng.Wait(ctx, id)
	if err != nil {
		return "", err
	}
	text := strings.TrimPrefix(strings.TrimSpace(string(output)), "tierloop: ")
	if status != 0 {
		return "", exit.Errorf(exit.Usage, "%s", cmp.Or(text, fmt.Sprint("exit status ", status)))
	}
	return text, nil
}
