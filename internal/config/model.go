package config

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"tierloop/internal/fc"
)

// key is a node of the model: a section (fields), a map (elem), or a value.
type key struct {
	name   string
	path   []string // "*" stands for the key of a map
	typ    reflect.Type
	tag    reflect.StructTag
	index  int // in the parent struct
	fields []*key
	elem   *key
}

var model = sync.OnceValue(func() *key { return describe(&key{typ: reflect.TypeFor[Config]()}) })

func describe(k *key) *key {
	child := func(name string, typ reflect.Type, tag reflect.StructTag, index int) *key {
		return describe(&key{name: name, path: slices.Concat(k.path, []string{name}), typ: typ, tag: tag, index: index})
	}
	switch {
	case namedKinds[k.typ].name != "":
	case k.typ == reflect.TypeFor[FC]():
		describeControllers(k)
	case k.typ.Kind() == reflect.Map:
		k.elem = child("*", k.typ.Elem(), k.tag, 0)
	case k.typ.Kind() == reflect.Struct:
		for field := range k.typ.Fields() {
			if field.IsExported() {
				k.fields = append(k.fields, child(field.Tag.Get("yaml"), field.Type, field.Tag, field.Index[0]))
			}
		}
	}
	return k
}

func (k *key) String() string { return strings.Join(k.path, ".") }
func (k *key) isValue() bool  { return k.fields == nil && k.elem == nil }
func (k *key) isList() bool   { return k.typ.Kind() == reflect.Slice }
func (k *key) isSecret() bool { return k.typ == reflect.TypeFor[Secret]() }
func (k *key) inMap() bool    { return slices.Contains(k.path, "*") }

func (k *key) choices() []string {
	if k.tag.Get("is") == "controller" {
		return fc.Names()
	}
	return strings.Fields(k.tag.Get("oneof"))
}

// variable is the naming rule: bench.host is TIERLOOP_BENCH_HOST.
func (k *key) variable() string { return envPrefix + strings.ToUpper(strings.Join(k.path, "_")) }

// child returns the key below k, or nil.
func (k *key) child(name string) *key {
	for _, field := range k.fields {
		if field.name == name {
			return field
		}
	}
	return k.elem
}

// all lists every key below k, each before its children.
func (k *key) all() []*key {
	children := k.fields
	if k.elem != nil {
		children = []*key{k.elem}
	}
	var keys []*key
	for _, child := range children {
		keys = append(append(keys, child), child.all()...)
	}
	return keys
}

// keyAt returns a key that is known to exist.
func keyAt(name string) *key {
	k := model()
	for part := range strings.SplitSeq(name, ".") {
		k = k.child(part)
	}
	return k
}

// store puts value at path below target, which has k's type.
func (k *key) store(target reflect.Value, path []string, value reflect.Value) {
	switch {
	case len(path) == 0:
		target.Set(value)
	case k.typ.Kind() == reflect.Struct:
		field := k.child(path[0])
		field.store(target.Field(field.index), path[1:], value)
	default:
		if target.IsNil() {
			target.Set(reflect.MakeMap(k.typ))
		}
		name, entry := reflect.ValueOf(path[0]), reflect.New(k.typ.Elem()).Elem()
		if old := target.MapIndex(name); old.IsValid() {
			entry.Set(old)
		}
		k.child(path[0]).store(entry, path[1:], value)
		target.SetMapIndex(name, entry)
	}
}

// within reports whether the key called name is section or lies below it.
func within(name, section string) bool {
	rest, ok := strings.CutPrefix(name, section)
	return ok && (rest == "" || rest[0] == '.')
}
