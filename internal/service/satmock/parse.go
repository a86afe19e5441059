package satmock

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"image/jpeg"
	"maps"
	"net/http"
	"slices"
	"strings"

	"tierloop/e2e/sat"
)

// A field is one key of a JSON object. Objects are read field by field because
// decoding into a struct takes a missing latitude for 0, and "Latitude" for
// "latitude". No refusal repeats a value, which might be a secret.
type field struct {
	name     string
	optional bool
	into     any
	want     string
	valid    func() bool // once into is filled; nil accepts any value of its type
}

func parseBatch(body []byte) ([]sat.Tile, *sat.Error) {
	var items []json.RawMessage
	if refusal := parseObject("", body, field{
		name: "items", into: &items, want: fmt.Sprintf("a list of 1 to %d tiles", sat.MaxBatch),
		valid: func() bool { return len(items) >= 1 && len(items) <= sat.MaxBatch },
	}); refusal != nil {
		return nil, refusal
	}
	tiles := make([]sat.Tile, len(items))
	for i, item := range items {
		if refusal := parseTile(fmt.Sprintf("items[%d]", i), item, &tiles[i]); refusal != nil {
			return nil, refusal
		}
	}
	return tiles, nil
}

func parseTile(path string, item []byte, t *sat.Tile) *sat.Error {
	var quality json.RawMessage
	refusal := parseObject(path, item,
		optional(text("flight_id", &t.FlightID)),
		between("latitude", &t.Latitude, -90, 90),
		between("longitude", &t.Longitude, -180, 180),
		between("tile_zoom", &t.Zoom, 0, 22),
		positive("tile_size_m", &t.SizeMeters),
		field{name: "capture_utc", into: &t.Captured, want: "an RFC 3339 time with its offset, such as 2026-05-09T12:00:00Z",
			valid: func() bool {
				t.Captured = t.Captured.UTC()
				_, err := t.Captured.MarshalJSON() // an offset can push the year out of range
				return err == nil
			}},
		field{name: "quality", into: &quality, want: "an object"},
		field{name: "jpeg_base64", into: &t.JPEG,
			want: fmt.Sprintf("base64 of a %dx%[1]d JPEG of at most %d MiB", sat.TilePixels, sat.MaxJPEGBytes>>20),
			valid: func() bool {
				size, err := jpeg.DecodeConfig(bytes.NewReader(t.JPEG))
				return err == nil && len(t.JPEG) <= sat.MaxJPEGBytes && size.Width == sat.TilePixels && size.Height == sat.TilePixels
			}},
	)
	if refusal != nil {
		return refusal
	}
	return parseObject(path+".quality", quality,
		text("source_label", &t.Quality.SourceLabel),
		positive("horizontal_accuracy_m", &t.Quality.AccuracyMeters),
	)
}

func parseBehaviour(body []byte) (sat.Behaviour, *sat.Error) {
	var b sat.Behaviour
	refusal := parseObject("", body,
		optional(field{name: "down", into: &b.Down, want: "true or false"}),
		optional(between("delay_ms", &b.DelayMS, 0, 600_000)),
		optional(field{name: "status", into: &b.Status, want: "0, or a status from 400 to 599",
			valid: func() bool { return b.Status == 0 || b.Status >= 400 && b.Status <= 599 }}),
		optional(between("count", &b.Count, 0, 1_000_000)),
	)
	return b, refusal
}

func parseObject(path string, data []byte, fields ...field) *sat.Error {
	var object map[string]json.RawMessage
	err := json.Unmarshal(data, &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return malformed(path, fmt.Sprintf("is not JSON (at byte %d)", syntax.Offset))
	} else if object == nil {
		return malformed(path, "is not an object")
	}
	at := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }

	var names []string
	for _, f := range fields {
		names = append(names, f.name)
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(names, name) {
			return malformed(at(fmt.Sprintf("%.24s", name)), "is unknown: the fields are "+strings.Join(names, ", "))
		}
	}
	for _, f := range fields {
		value, present := object[f.name]
		switch {
		case !present || string(value) == "null":
			if !f.optional {
				return malformed(at(f.name), "is missing: want "+f.want)
			}
		case json.Unmarshal(value, f.into) != nil || f.valid != nil && !f.valid():
			return malformed(at(f.name), "is not valid: want "+f.want)
		}
	}
	return nil
}

func optional(f field) field {
	f.optional = true
	return f
}

func between[N int | float64](name string, into *N, low, high N) field {
	kind := "number"
	if _, whole := any(low).(int); whole {
		kind = "whole number"
	}
	return field{name: name, into: into, want: fmt.Sprintf("a %s from %v to %v", kind, low, high),
		valid: func() bool { return *into >= low && *into <= high }}
}

func positive(name string, into *float64) field {
	return field{name: name, into: into, want: "a number above 0", valid: func() bool { return *into > 0 }}
}

func text(name string, into *string) field {
	return field{name: name, into: into, want: "text of 1 to 256 bytes",
		valid: func() bool { return len(*into) >= 1 && len(*into) <= 256 }}
}

func malformed(path, problem string) *sat.Error {
	return &sat.Error{Status: http.StatusBadRequest, Field: path, Message: cmp.Or(path, "the body") + " " + problem}
}
