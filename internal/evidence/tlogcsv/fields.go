package tlogcsv

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/bluenviron/gomavlib/v3/pkg/message"

	"tierloop/e2e/mavlink"
	"tierloop/internal/base/text"
)

// formatter prints fields as they are on the wire: unscaled, and enums as numbers.
type formatter struct {
	names  map[reflect.Type][]string
	buffer []byte
}

// object returns the fields as a JSON object.
func (f *formatter) object(m mavlink.Message) string {
	if unknown, ok := m.(*message.MessageRaw); ok {
		return fmt.Sprintf(`{"payload_hex":"%x"}`, unknown.Payload)
	}
	fields := reflect.ValueOf(m).Elem()
	names, known := f.names[fields.Type()]
	if !known {
		if f.names == nil {
			f.names = map[reflect.Type][]string{}
		}
		names = mavlink.FieldNames(m)
		f.names[fields.Type()] = names
	}
	b := append(f.buffer[:0], '{')
	for i, name := range names {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(append(append(b, '"'), name...), `":`...)
		b = appendJSON(b, fields.Field(i))
	}
	f.buffer = append(b, '}')
	return string(f.buffer)
}

func (f *formatter) appendCells(row []string, m mavlink.Message) []string {
	fields := reflect.ValueOf(m).Elem()
	for i := range fields.NumField() {
		switch v := fields.Field(i); {
		case v.Kind() == reflect.String:
			row = append(row, text.Cell(v.String()))
		case v.CanFloat():
			row = append(row, strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits()))
		default:
			f.buffer = appendJSON(f.buffer[:0], v)
			row = append(row, string(f.buffer))
		}
	}
	return row
}

func appendJSON(b []byte, v reflect.Value) []byte {
	switch {
	case v.CanUint():
		return strconv.AppendUint(b, v.Uint(), 10)
	case v.CanInt():
		return strconv.AppendInt(b, v.Int(), 10)
	case v.CanFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return strconv.AppendQuote(b, strconv.FormatFloat(v.Float(), 'g', -1, 64)) // JSON has no such numbers
	case v.CanFloat():
		return strconv.AppendFloat(b, v.Float(), 'g', -1, v.Type().Bits())
	case v.Kind() == reflect.String:
		quoted, _ := json.Marshal(text.Clean(v.String())) // cannot fail for a string
		return append(b, quoted...)
	}
	b = append(b, '[')
	for i := range v.Len() {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendJSON(b, v.Index(i))
	}
	return append(b, ']')
}
