package placeholder

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A change is a defect or a variation. It is made of filters, each on one type
// of value that the SUT passes on its way in or out: see pass.
type change struct {
	name, effect string
	filters      []hook
}

// A hook is a func(*sut, *T) bool for some T. It may alter the value, and returns false to drop it.
type hook any

// pass shows a value to the changes that are switched on, and reports whether to go on with it.
func pass[T any](s *sut, value *T) bool {
	for _, c := range s.changes {
		for _, h := range c.filters {
			if f, ok := h.(func(*sut, *T) bool); ok && !f(s, value) {
				return false
			}
		}
	}
	return true
}

// Events that are passed only so that a change can act on them.
type (
	start    struct{ *gpsFix } // the origin is about to be taken
	shutdown struct{}
	badImage struct {
		number int
		err    error
	}
)

func is(name, effect string, filters ...hook) change { return change{name, effect, filters} }

// on alters each value of a type.
func on[T any](alter func(*sut, *T)) hook {
	return func(s *sut, value *T) bool { alter(s, value); return true }
}

// set is on, for a filter that needs nothing but the value.
func set[T any](alter func(*T)) hook { return on(func(_ *sut, value *T) { alter(value) }) }

// drop leaves out the values of a type that meet a condition.
func drop[T any](when func(*sut, *T) bool) hook {
	return func(s *sut, value *T) bool { return !when(s, value) }
}

// dropAll leaves out every value of a type.
func dropAll[T any]() hook { return func(*sut, *T) bool { return false } }

// Defects maps the name of each wrong SUT to what it does.
func Defects() map[string]string { return effects(defects) }

// Variations maps the name of each sound SUT to what it does. They are switched on as defects are.
func Variations() map[string]string { return effects(variations) }

func effects(table []change) map[string]string {
	all := map[string]string{}
	for _, c := range table {
		all[c.name] = c.effect
	}
	return all
}

type changes []change

func (c changes) has(name string) bool {
	return slices.ContainsFunc(c, func(one change) bool { return one.name == name })
}

func (c changes) String() string {
	var names []string
	for _, one := range c {
		names = append(names, one.name)
	}
	return fmt.Sprint(names)
}

func parseChanges(list string) (chosen changes, err error) {
	all := slices.Concat(defects, variations)
	for _, name := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		i := slices.IndexFunc(all, func(c change) bool { return c.name == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown defect %q: `tierloop serve placeholder --help` lists them", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// changeState is what filters remember.
type changeState struct {
	random  *rand.Rand
	timer   schedule
	count   int
	gps     gpsFix // the last from the flight controller
	hung    bool
	located float64  // when the first position was known
	sighted estimate // the last that was not dead reckoned
}

func newChangeState() changeState { return changeState{random: rand.New(rand.NewPCG(1, 2))} }
