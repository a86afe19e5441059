// Package inav observes an iNav flight controller over MSP.
package inav

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"tierloop/e2e/fc"
	"tierloop/e2e/msp"
	"tierloop/internal/wire"
)

// retryAfter is how long a question may go unanswered before it is asked again.
const retryAfter = time.Second

// Provider is the setting gps_provider.
type Provider uint8

// The providers.
const (
	ProviderUblox Provider = iota
	ProviderMSP
	ProviderFake
)

// The names of settings that decide whether a position is taken.
const (
	SettingProvider      = "gps_provider"
	SettingMinSatellites = "gps_min_sats"
)

func (p Provider) String() string {
	if p > ProviderFake {
		return fmt.Sprint(uint8(p))
	}
	return fmt.Sprintf("%d (%s)", uint8(p), [...]string{"UBLOX", "MSP", "FAKE"}[p])
}

// Observer asks a controller about its state. It is safe for concurrent use.
// A question is repeated until it is answered or its context ends.
type Observer struct {
	client *msp.Client

	mu   sync.Mutex
	held heldFix
}

var _ fc.Observer = (*Observer)(nil)

// Dial connects to an MSP port, such as "inav-sitl:5761". A port serves one
// client at a time: a second one hears nothing until the first has closed.
func Dial(ctx context.Context, dial wire.DialFunc, address string) (*Observer, error) {
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return New(conn), nil
}

// New observes over conn, and owns it.
func New(conn io.ReadWriteCloser) *Observer { return &Observer{client: msp.NewClient(conn)} }

// Close closes the link.
func (o *Observer) Close() error { return o.client.Close() }

// Client is the link itself, for commands that have no method here.
func (o *Observer) Client() *msp.Client { return o.client }

// Highest is fc.Received: MSP does not show whether the estimator uses a fix.
func (o *Observer) Highest() fc.Uptake { return fc.Received }

// Ready waits for the controller to answer. It fails at once if the controller
// is not set up to take positions over MSP, since waiting cannot change that.
func (o *Observer) Ready(ctx context.Context) error {
	verdict, err := o.checkSetup(ctx)
	if err == nil && verdict.Failed != "" {
		err = errors.New(verdict.Seen)
	}
	return err
}

// Version returns the variant, release and commit, such as "INAV 9.0.0 (a7932b92)".
func (o *Observer) Version(ctx context.Context) (string, error) {
	variant, err := o.call(ctx, msp.CmdVariant, nil)
	if err != nil {
		return "", err
	}
	version, err := get[msp.Version](ctx, o)
	if err != nil {
		return "", err
	}
	build, err := o.call(ctx, msp.CmdBuildInfo, nil)
	if err != nil {
		return "", err
	}
	const commitOffset = len("Jan 14 2026" + "15:08:39")
	return fmt.Sprintf("%s %s (%s)", variant, version, build[min(commitOffset, len(build)):]), nil
}

// Board returns the four-letter board identifier, which is "SITL" for the simulator.
func (o *Observer) Board(ctx context.Context) (string, error) {
	info, err := o.call(ctx, msp.CmdBoardInfo, nil)
	return string(info[:min(len(info), 4)]), err
}

// Armed reports whether the motors are armed.
func (o *Observer) Armed(ctx context.Context) (bool, error) {
	status, err := o.Status(ctx)
	return status.Armed(), err
}

// Status reads the load and the arming flags.
func (o *Observer) Status(ctx context.Context) (msp.Status, error) { return get[msp.Status](ctx, o) }

// Features reads the feature mask.
func (o *Observer) Features(ctx context.Context) (msp.Features, error) {
	return get[msp.Features](ctx, o)
}

// Sensors reads which sensors work.
func (o *Observer) Sensors(ctx context.Context) (msp.SensorStatus, error) {
	return get[msp.SensorStatus](ctx, o)
}

// GPS reads what the GPS driver holds. That proves nothing by itself: see Took.
func (o *Observer) GPS(ctx context.Context) (msp.RawGPS, error) { return get[msp.RawGPS](ctx, o) }

// GPSStatistics reads the GPS driver's counters and accuracy.
func (o *Observer) GPSStatistics(ctx context.Context) (msp.GPSStatistics, error) {
	return get[msp.GPSStatistics](ctx, o)
}

// Attitude reads the orientation.
func (o *Observer) Attitude(ctx context.Context) (msp.Attitude, error) {
	return get[msp.Attitude](ctx, o)
}

// Setting reads a setting's bare little-endian value by its lower-case name.
// An unknown name gives msp.ErrRefused.
func (o *Observer) Setting(ctx context.Context, name string) ([]byte, error) {
	value, err := o.call(ctx, msp.CmdSetting, []byte(name+"\x00"))
	if err != nil {
		return nil, fmt.Errorf("setting %s: %w", name, err)
	}
	return value, nil
}

// Set changes a setting until the next boot; Save keeps it.
func (o *Observer) Set(ctx context.Context, name string, value ...byte) error {
	if _, err := o.call(ctx, msp.CmdSetSetting, append([]byte(name+"\x00"), value...)); err != nil {
		return fmt.Errorf("set %s: %w", name, err)
	}
	return nil
}

// SetFeatures replaces the feature mask.
func (o *Observer) SetFeatures(ctx context.Context, features msp.Features) error {
	_, err := o.call(ctx, msp.CmdSetFeatures, msp.Marshal(features))
	return err
}

// Save writes the settings to the EEPROM.
func (o *Observer) Save(ctx context.Context) error {
	_, err := o.call(ctx, msp.CmdSave, nil)
	return err
}

// Provider reads gps_provider.
func (o *Observer) Provider(ctx context.Context) (Provider, error) {
	value, err := o.byteSetting(ctx, SettingProvider)
	return Provider(value), err
}

// EnableMSPGPS saves the settings that make the controller take positions over
// MSP. They work from its next boot.
func (o *Observer) EnableMSPGPS(ctx context.Context) error {
	features, err := o.Features(ctx)
	if err != nil {
		return err
	}
	if err := o.Set(ctx, SettingProvider, byte(ProviderMSP)); err != nil {
		return err
	}
	if err := o.SetFeatures(ctx, features|msp.FeatureGPS); err != nil {
		return err
	}
	return o.Save(ctx)
}

func (o *Observer) byteSetting(ctx context.Context, name string) (uint8, error) {
	value, err := o.Setting(ctx, name)
	if err != nil {
		return 0, err
	}
	if len(value) != 1 {
		return 0, fmt.Errorf("setting %s has %d bytes, want 1", name, len(value))
	}
	return value[0], nil
}

func get[M msp.Message](ctx context.Context, o *Observer) (M, error) {
	var m M
	payload, err := o.call(ctx, m.Command(), nil)
	if err != nil {
		return m, err
	}
	return msp.Unmarshal[M](payload)
}

// call repeats a request, since a serial or UDP link may lose it.
func (o *Observer) call(ctx context.Context, command msp.Command, payload []byte) ([]byte, error) {
	for {
		attempt, cancel := context.WithTimeout(ctx, retryAfter)
		reply, err := o.client.Call(attempt, command, payload)
		cancel()
		if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return reply, err
		}
	}
}
