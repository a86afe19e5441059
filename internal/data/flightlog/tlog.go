package flightlog

import (
	"errors"
	"io"
	"reflect"
	"slices"

	"tierloop/e2e/mavlink"
	"tierloop/e2e/tlog"
)

func (c *collector) readTlog(file io.Reader) error {
	reader := tlog.NewReader(file)
	bindings := map[uint32][]binding{}
	for {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		frame := record.Frame
		if frame.Source().Component != mavlink.Autopilot.Component || !frame.Known() { // a gimbal has an attitude too
			continue
		}
		bound, ok := bindings[frame.ID()]
		if !ok {
			names := mavlink.FieldNames(frame.Message())
			bound = bind(frame.Name(), func(field string) int { return slices.Index(names, field) })
			bindings[frame.ID()] = bound
		}
		if bound == nil {
			continue
		}
		message := reflect.ValueOf(frame.Message()).Elem()
		for _, b := range bound {
			ms, v := b.read(func(place int) float64 { return number(message.Field(place)) })
			if err := c.add(int(frame.Source().System), b.source, ms, v); err != nil {
				return err
			}
		}
	}
	if damage := reader.Damage().String(); damage != "" {
		c.notes = append(c.notes, "it is damaged: "+damage)
	}
	return nil
}

func number(field reflect.Value) float64 {
	switch {
	case field.CanInt():
		return float64(field.Int())
	case field.CanUint():
		return float64(field.Uint())
	}
	return field.Float()
}
