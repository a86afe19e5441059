package inav

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tierloop/e2e/fc/inav"
	"tierloop/internal/fc/firmware"
)

// eeprom has the firmware itself write a configuration, once. Every instance then starts from a copy.
func (d *Driver) eeprom(ctx context.Context, i *firmware.Instance) ([]byte, error) {
	var commands []string
	if i.Spec.Loop != nil {
		commands = loopCommands(*i.Spec.Loop)
	}
	ours := len(commands)
	for _, name := range slices.Sorted(maps.Keys(i.Spec.Params)) {
		if value := i.Spec.Params[name]; name == inav.SettingProvider && !strings.EqualFold(value, "MSP") {
			return nil, fmt.Errorf("%w: %s is %s, and the simulation needs MSP", firmware.ErrParameter, name, value)
		}
		commands = append(commands, "set "+name+" = "+i.Spec.Params[name])
	}
	key := i.Binary + "\n" + strings.Join(commands, "\n")

	d.mu.Lock()
	defer d.mu.Unlock()
	if d.eeproms[key] != nil {
		return d.eeproms[key], nil
	}
	first := firmware.NewInstance(i.Binary, firmware.Spec{}, i.Log)
	defer first.Close()
	var eeprom []byte
	err := first.Guard(ctx, func(ctx context.Context) error {
		s, err := launch(ctx, first, nil, observerUART+1)
		if err != nil {
			return err
		}
		o := inav.New(s.uarts[observerUART].borrow(ctx))
		defer o.Close()
		if err = o.EnableMSPGPS(ctx); err == nil && len(commands) > 0 {
			err = configure(s.uarts[sutUART].borrow(ctx), commands, ours)
		}
		if err == nil {
			eeprom, err = os.ReadFile(filepath.Join(first.Dir, eepromFile))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("first boot: %w", err)
	}
	if d.eeproms == nil {
		d.eeproms = map[string][]byte{}
	}
	d.eeproms[key] = eeprom
	return eeprom, nil
}

// configure types commands into iNav's command line, and saves. The first
// ours of them are tierloop's own; a refusal of a later one is the user's fault.
func configure(cli io.ReadWriteCloser, commands []string, ours int) error {
	defer cli.Close()
	enter := func(text, end string) (reply []byte, err error) {
		_, err = io.WriteString(cli, text)
		for buffer := make([]byte, 4096); err == nil && !bytes.Contains(reply, []byte(end)); {
			var n int
			n, err = cli.Read(buffer)
			reply = append(reply, buffer[:n]...)
		}
		if err != nil {
			return nil, fmt.Errorf("its command line answered %q with %q: %w", text, reply, err)
		}
		return reply, nil
	}
	const prompt = "\r\n# "
	if _, err := enter("#", prompt); err != nil {
		return err
	}
	for n, command := range commands {
		reply, err := enter(command+"\n", prompt)
		if err != nil {
			return err
		}
		if _, complaint, refused := strings.Cut(string(reply), "### ERROR: "); refused {
			err = fmt.Errorf("%s: %s", command, strings.Join(strings.Fields(strings.ReplaceAll(complaint, "#", "")), " "))
			if n >= ours {
				err = fmt.Errorf("%w: %w", firmware.ErrParameter, err)
			}
			return err
		}
	}
	_, err := enter("save\n", "Rebooting")
	return err
}
