package run

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/internal/api"
	"tierloop/internal/api/sut"
	"tierloop/internal/config"
	"tierloop/internal/docker/compose"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc"
	"tierloop/internal/service/satmock"
)

// env is what the scenario is told about its run. It is known before the attempt is set up, but for the camera.
func (a *attempt) env() api.Env {
	cfg, item, camera := a.cfg, a.item, a.world.Camera
	env := api.Env{
		RunID: cfg.Run.ID, Adapter: item.Adapter, Strategy: item.Strategy, BuildKind: item.BuildKind, Tier: item.Tier,
		Seed: uint64(cfg.Run.Seed), Stepped: a.stepped, SatelliteAuth: cfg.Satellite.Auth.Credentials(), Passkey: a.passkey,
		Records: recordNames(cfg), Texts: cfg.SUT.Texts, FDRCapBytes: int64(cfg.Stack.FDRCap), ReferenceDate: cfg.Run.ReferenceDate,
		FramePeriod: time.Duration(float64(time.Second) / cfg.Camera.Rate), FrameWidth: camera.Width, FrameHeight: camera.Height,
	}
	if a.needs(e2e.FlightController) {
		env.Observer = a.stack.reach(a.controller.ObserverAddress())
	}
	if a.needs(e2e.Satellite) {
		env.SatelliteMock = cfg.Satellite.URL == ""
		env.SatelliteURL = cmp.Or(cfg.Satellite.URL, satmock.ControlURL(a.stack.reach(config.MockURL), a.stack.controlToken))
	}
	return env
}

// recordNames fills in the placeholder's names for the fields that have no default.
func recordNames(cfg *config.Config) sut.Records {
	r := cfg.SUT.FDR
	if !cfg.OwnSUT() {
		r.RegisteredField, r.CandidatesField = cmp.Or(r.RegisteredField, "registered"), cmp.Or(r.CandidatesField, "candidates")
		r.FrameErrorField, r.AnchorErrorField = cmp.Or(r.FrameErrorField, "frame_reprojection_px"), cmp.Or(r.AnchorErrorField, "anchor_reprojection_px")
		r.Smoothed = cmp.Or(r.Smoothed, "smoothed_estimate")
		r.CapVariable, r.SmallCap = cmp.Or(r.CapVariable, "PLACEHOLDER_FDR_CAP"), cmp.Or(r.SmallCap, 12<<10)
	}
	return r
}

// setup is what the scenario server is told once the attempt is set up.
func (a *attempt) setup() api.Setup {
	cfg, env, options := a.cfg, a.env(), a.firmwareOptions()
	env.Unsigned = options.Unsigned
	dataKey, _ := json.Marshal([]any{cfg.RealData(), cfg.Data, cfg.World, cfg.Camera, cfg.Run.Seed}) // plain values
	s := api.Setup{
		Env: env, Needs: a.item.Scenario.Needs.Names(), Length: a.item.Length, Budget: a.item.Budget, Limits: a.limits(a.item),
		SatelliteAuth: env.SatelliteAuth, Passkey: a.passkey,
		MAVLink: a.controller.Protocol == fc.MAVLink, Booted: a.firmware.Booted, Epoch: options.Epoch, SecondReceiver: options.SecondReceiver,
		ReplayCeilingM: a.controller.ReplayCeilingM, SUTTimeout: cfg.SUT.Ready.Timeout, World: a.world, DataKey: string(dataKey), Pictures: cfg.Report.Pictures,
	}
	s.SecretTexts = slices.ContainsFunc(a.canaries.Permitting(), func(entry string) bool { return entry == results.GCSTlog || entry == a.controller.LogFile })
	if a.needs(e2e.FlightController) {
		s.Tap = controlAddress(a.controller.Service)
	}
	if a.needs(e2e.GroundStation) {
		s.GroundStation = controlAddress(compose.GCS)
	}
	return s
}
