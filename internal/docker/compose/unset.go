package compose

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

// unsetVariables lets files load although they use variables that have no value.
// Compose resolves every value before it knows which services are enabled, so
// each such variable gets a placeholder: a number, which most keys accept.
type unsetVariables struct {
	strict       Substitute
	placeholders map[string]int
	errs         map[string]error // what strict said of each
}

// tolerate returns a source whose unset variables are recorded, and not refused.
func tolerate(source Source) (Source, *unsetVariables) {
	u := &unsetVariables{source.Substitute, map[string]int{}, map[string]error{}}
	if source.Substitute != nil {
		source.Substitute = u.substitute
	}
	return source, u
}

func (u *unsetVariables) substitute(text string, variable func(string) (string, bool)) (string, error) {
	for filled := map[string]bool{}; ; { // only in this text: another may have a default
		var empty string
		result, err := u.strict(text, func(name string) (string, bool) {
			if filled[name] {
				return strconv.Itoa(u.placeholders[name]), true
			}
			value, set := variable(name)
			if empty = ""; value == "" {
				empty = name
			}
			return value, set
		})
		if err == nil || empty == "" {
			return result, err
		}
		if filled[empty] = true; u.errs[empty] == nil {
			u.placeholders[empty], u.errs[empty] = 2*len(u.errs)+1, err // each its own, for lists that refuse duplicates
		}
	}
}

func (u *unsetVariables) names() []string { return slices.Sorted(maps.Keys(u.errs)) }

// explain adds the unset variables to an error that their placeholders may have caused.
func (u *unsetVariables) explain(err error) error {
	if len(u.errs) == 0 {
		return err
	}
	return fmt.Errorf("%w\n  perhaps because ${%s} is not set", err, strings.Join(u.names(), "} or ${"))
}

// used names each variable whose value would change what runs.
func (u *unsetVariables) used(model *types.Project, reload func() (*types.Project, error)) (found problems) {
	running := func(p *types.Project) []any {
		p = p.WithoutUnnecessaryResources()
		return []any{p.Services, p.Networks, p.Volumes, p.Secrets, p.Configs}
	}
	for _, name := range u.names() {
		u.placeholders[name]++
		other, err := reload()
		found.add(err != nil || !reflect.DeepEqual(running(model), running(other)), "%v", u.errs[name])
		u.placeholders[name]--
	}
	return found
}
