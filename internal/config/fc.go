package config

import (
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"tierloop/internal/fc"
	"tierloop/internal/fc/paramfile"
)

// FC binds the flight controllers. It has a section for each record of package fc.
type FC map[string]Firmware

// Firmware is how a team has set a flight controller up.
type Firmware struct {
	Image      string            `yaml:"image" doc:"Your own simulator image. Default: the one made by tierloop sitl add."`
	Binary     string            `yaml:"binary" is:"remote" doc:"Path of the firmware in that image."`
	Params     map[string]string `yaml:"params" keys:"parameter" doc:"Your firmware parameters, over those of params_file. An empty value leaves one out."`
	ParamsFile string            `yaml:"params_file" is:"file" doc:"A ground station's parameter file, of which those for navigation are taken."`
	Unsigned   bool              `yaml:"unsigned" only:"signs" doc:"Your aircraft does not use MAVLink signing."`
	TCP        bool              `yaml:"tcp" only:"udp" doc:"The SUT speaks MAVLink over TCP, not UDP."`
}

// describeControllers gives each controller the keys that apply to it.
func describeControllers(k *key) {
	for _, c := range fc.All() {
		section := describe(&key{
			name: c.Name, path: slices.Concat(k.path, []string{c.Name}), typ: k.typ.Elem(), tag: reflect.StructTag(fmt.Sprintf("doc:%q", c.Title+".")),
		})
		lacks := map[string]bool{"signs": !c.Signs, "udp": c.Network != "udp"}
		section.fields = slices.DeleteFunc(section.fields, func(field *key) bool { return lacks[field.tag.Get("only")] })
		k.fields = append(k.fields, section)
	}
}

// firmwareParamKeys lists fc.NAME.params for each controller.
func firmwareParamKeys() (keys []string) {
	for _, name := range fc.Names() {
		keys = append(keys, "fc."+name+".params")
	}
	return keys
}

// validateFC also merges each params_file into its Params.
func (c *Config) validateFC() {
	c.params = map[string]map[string]string{}
	for _, controller := range fc.All() {
		section, bound := "fc."+controller.Name+".", c.FC[controller.Name]
		if c.IsSet(section+"image") || c.IsSet(section+"binary") {
			c.require(section+"image", "missing: %sbinary needs it", section)
			c.require(section+"binary", "missing: %simage needs it", section)
		}
		params, err := readParams(controller, bound.ParamsFile)
		if err != nil {
			c.refuse(section+"params_file", "%s: %v", printable(bound.ParamsFile), err)
			continue
		}
		if bound.ParamsFile != "" && len(params) == 0 {
			c.loaded.warnings.add(c.loaded.where(section+"params_file"), section+"params_file", "it sets none of %s's parameters for navigation", controller.Title)
		}
		for _, name := range slices.Sorted(maps.Keys(bound.Params)) {
			value := strings.TrimSpace(bound.Params[name])
			if params[controller.Spell(name)] = value; value == "" {
				delete(params, controller.Spell(name))
			} else if !madeOf(value, "_.+-") {
				c.refuse(section+"params."+name, "want one number or word, got %.80q", value)
			}
		}
		c.params[controller.Name] = params
	}
}

func readParams(c fc.Controller, file string) (map[string]string, error) {
	if file == "" {
		return map[string]string{}, nil
	}
	data, err := readSmall(file)
	if err != nil {
		return nil, err
	}
	return paramfile.Parse(data, c.Spell, regexp.MustCompile("^(?:"+c.NavigationParams+")$"))
}

// FirmwareParams returns a controller's params_file with its params over it.
func (c *Config) FirmwareParams(controller string) map[string]string { return c.params[controller] }

// linkReferences are what sut.command and sut.env can refer to beside keys, and
// their values. They differ by scenario and tier, so Launch resolves them.
func linkReferences(peers Addresses) map[string]string {
	values := map[string]string{"camera.url": peers.Camera}
	for peer, address := range map[string]string{"fc": peers.FC, "gcs": peers.GCS} {
		u, err := url.Parse(address)
		if err != nil {
			u = new(url.URL)
		}
		values[peer+".address"], values[peer+".host"], values[peer+".port"] = address, u.Hostname(), u.Port()
		values[peer+".pymavlink"] = when(address != "", strings.Replace(u.Scheme, "udp", "udpout", 1)+":"+u.Host)
	}
	return values
}

// keepLinkReferences has a resolver leave them as they are.
func keepLinkReferences(r resolver) resolver {
	lookup, known, references := r.lookup, r.known, linkReferences(Addresses{})
	r.known = func() []string { return slices.AppendSeq(known(), maps.Keys(references)) }
	r.lookup = func(name string) (string, bool, error) {
		if _, ok := references[name]; ok {
			return "${" + name + "}", true, nil
		}
		return lookup(name)
	}
	return r
}

// withLinks resolves the link references in the command and the variables that For has copied.
func (s SUT) withLinks(peers Addresses) SUT {
	var pairs []string
	for name, value := range linkReferences(peers) {
		pairs = append(pairs, "${"+name+"}", value)
	}
	resolve := strings.NewReplacer(pairs...).Replace
	s.Command = slices.Clone(s.Command)
	for i, word := range s.Command {
		s.Command[i] = resolve(word)
	}
	for name, value := range s.Env {
		s.Env[name] = resolve(value)
	}
	return s
}
