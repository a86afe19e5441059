package stack

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/docker/docker/api/types/network"
	"golang.org/x/sync/errgroup"

	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
)

func (s *Stack) createResources(ctx context.Context) error {
	var group errgroup.Group
	for key, spec := range s.layout.Networks {
		group.Go(func() (err error) {
			if spec.External {
				_, err = s.eng.Network(ctx, spec.Name)
			} else {
				spec.Options.Labels = s.labels(spec.Options.Labels)
				err = createNetwork(ctx, s.eng, spec.Name, spec.Options, randomSubnet)
			}
			if err != nil {
				return fmt.Errorf("network %s: %w", key, err)
			}
			return nil
		})
	}
	for key, spec := range s.layout.Volumes {
		group.Go(func() error {
			if err := s.createVolume(ctx, key, spec); err != nil {
				return fmt.Errorf("volume %s: %w", key, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *Stack) createVolume(ctx context.Context, key string, spec compose.VolumeSpec) error {
	if spec.External {
		_, err := s.eng.Volume(ctx, spec.Options.Name)
		return err
	}
	options := spec.Options
	options.Labels = s.labels(options.Labels)
	if key == compose.FDRVolume && s.options.FDRCap > 0 && options.Driver == "" && len(options.DriverOpts) == 0 {
		// An engine does not say whether its file system has quotas, except by refusing one.
		capped := options
		capped.DriverOpts = map[string]string{"size": strconv.FormatInt(s.options.FDRCap, 10)}
		if s.eng.CreateVolume(ctx, capped) == nil {
			s.fdrCap = FDRQuota
			return nil
		}
	}
	return s.eng.CreateVolume(ctx, options)
}

// subnetRange holds 1,024 of our subnets. It is outside the engine's default
// pools, where each small subnet would take a whole /16 from other projects.
const (
	subnetRange    = "10.199.0.0/16"
	subnetAttempts = 16
)

func randomSubnet() string { return fmt.Sprintf("10.199.%d.%d/26", rand.N(256), rand.N(4)*64) }

// createNetwork picks a small subnet for a network in which the host has no
// address, since that cannot shadow one of the host's routes. Any other
// network, and ours when the range is taken, is left to the engine's pools.
func createNetwork(ctx context.Context, eng *engine.Engine, name string, options network.CreateOptions, subnet func() string) error {
	chosen := options.IPAM != nil
	ours := !chosen && options.Internal && options.Options[compose.NoHostAddress] == "true"
	for attempt := 0; ours && attempt < subnetAttempts && ctx.Err() == nil; attempt++ {
		small := options
		small.IPAM = &network.IPAM{Config: []network.IPAMConfig{{Subnet: subnet()}}}
		if err := eng.CreateNetwork(ctx, name, small); !overlaps(err) {
			return err
		}
	}
	err := eng.CreateNetwork(ctx, name, options)
	switch {
	case chosen && overlaps(err):
		return fmt.Errorf("%w\n  its subnet is in use, perhaps by another run: remove ipam from the Compose file, or run one stack at a time", err)
	case ours && exhausted(err):
		err = fmt.Errorf("%s is taken, and %w", subnetRange, err)
		fallthrough
	case exhausted(err):
		return fmt.Errorf("the engine's address pools are exhausted: %w\n  remove unused networks (tierloop clean, docker network ls), or widen default-address-pools in daemon.json", err)
	}
	return err
}

// The engine tells these two apart only in words, which changed in Engine 27.

func overlaps(err error) bool {
	return err != nil && !exhausted(err) && strings.Contains(err.Error(), "overlap")
}

func exhausted(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "could not find an available") || strings.Contains(err.Error(), "fully subnetted"))
}
