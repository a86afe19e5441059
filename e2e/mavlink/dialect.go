package mavlink

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

// Message is a pointer to one of package ardupilotmega's Message types.
type Message = message.Message

// definition prepares its codec on first use: preparing the whole dialect
// would add tens of milliseconds to the start of every process.
type definition struct {
	once sync.Once
	rw   message.ReadWriter
	name string
}

var (
	definitions = make([]definition, len(ardupilotmega.Dialect.Messages))
	slots       [1 << 16]uint16 // message id to its place in definitions, plus one
)

func init() {
	for i, m := range ardupilotmega.Dialect.Messages {
		definitions[i].rw.Message = m
		slots[m.GetID()] = uint16(i + 1)
	}
}

func definitionOf(id uint32) *definition {
	if id >= uint32(len(slots)) || slots[id] == 0 {
		return nil
	}
	return &definitions[slots[id]-1]
}

func (d *definition) codec() *message.ReadWriter {
	d.once.Do(d.prepare)
	return &d.rw
}

func (d *definition) prepare() {
	if err := d.rw.Initialize(); err != nil {
		panic(err) // the dialect is compiled in
	}
	d.name = wireName(d.rw.Message)
}

func wireName(m Message) string {
	return strings.ToUpper(snakeCase(strings.TrimPrefix(reflect.TypeOf(m).Elem().Name(), "Message")))
}

func snakeCase(name string) string {
	var b strings.Builder
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}

const unknownPrefix = "UNKNOWN_"

// Name returns a message's name, such as GPS_INPUT, or UNKNOWN_ and its id.
func Name(id uint32) string {
	d := definitionOf(id)
	if d == nil {
		return unknownPrefix + strconv.Itoa(int(id))
	}
	d.codec()
	return d.name
}

// Lookup returns an empty message of the type with the given name.
func Lookup(name string) (Message, bool) {
	for _, m := range ardupilotmega.Dialect.Messages {
		if wireName(m) == name {
			return reflect.New(reflect.TypeOf(m).Elem()).Interface().(Message), true
		}
	}
	return nil, false
}

// FieldNames returns the protocol's names for the fields of m's struct, in order.
func FieldNames(m Message) []string {
	var names []string
	for field := range reflect.TypeOf(m).Elem().Fields() {
		names = append(names, cmp.Or(field.Tag.Get("mavname"), snakeCase(field.Name)))
	}
	return names
}

// Name is the name of the frame's message.
func (f Frame) Name() string { return Name(f.ID()) }

// Known reports whether the dialect defines the frame's message.
func (f Frame) Known() bool { return definitionOf(f.ID()) != nil }

// Message decodes the frame. An unknown one gives a *message.MessageRaw.
func (f Frame) Message() Message {
	raw := &message.MessageRaw{ID: f.ID(), Payload: f.Payload()}
	d := definitionOf(raw.ID)
	if d == nil {
		return raw
	}
	// MAVLink 2's rules take a payload of any length, as the firmware does in
	// both versions, so there is no error.
	m, _ := d.codec().Read(raw, true)
	return m
}

// As decodes the frame if it holds an M, and costs next to nothing if not:
//
//	if gps, ok := mavlink.As[*ardupilotmega.MessageGpsInput](frame); ok {
func As[M Message](f Frame) (M, bool) {
	var none M
	if f.ID() != none.GetID() {
		return none, false
	}
	m, ok := f.Message().(M)
	return m, ok
}

func describe(m Message) string { return strings.TrimPrefix(fmt.Sprintf("%+v", m), "&") }
