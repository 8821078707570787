package figure

import (
	"fmt"
	"slices"
	"strings"
)

// Telling returns the fewest of the traits, the first preferred, that tell the
// figures apart as well as all of them do, given that those in known are named anyway.
// A different device or mitigation setting is always worth naming.
func Telling(figures []*Figure, known, traits []Trait) (telling []Trait) {
	distinct := func(extra ...Trait) int {
		all := slices.Concat(known, telling, extra)
		return len(Group(figures, func(f *Figure) string { return f.Key(all) }))
	}
	for _, t := range Varying(figures, traits) {
		if t == Device || t == Mitigations || distinct(t) > distinct() {
			telling = append(telling, t)
		}
	}
	return telling
}

// A Mismatch is a trait in which figures that stand side by side differ, though
// it is not what they are compared for.
type Mismatch struct {
	Trait  Trait
	Values []string
}

func (m Mismatch) String() string {
	const listed = 4
	values := m.Values
	if len(values) > listed {
		values = append(slices.Clone(values[:listed]), "and others")
	}
	return fmt.Sprintf("%s (%s)", m.Trait.Words(), strings.Join(values, "; "))
}

// Mismatches returns those of the traits in which the usable figures differ.
// Tables of different names are expected to hold different routes.
func Mismatches(figures []*Figure, traits []Trait) (found []Mismatch) {
	figures = Where(figures, (*Figure).Usable)
	for _, t := range traits {
		groups := [][]*Figure{figures}
		if t == Routes {
			groups = Group(figures, func(f *Figure) string { return f.Key([]Trait{Table, Family}) })
		}
		for _, group := range groups {
			if values := Values(group, t); len(values) > 1 {
				found = append(found, Mismatch{t, whose(group, t, values)})
				break
			}
		}
	}
	return found
}

// whose adds to each value the devices that have it, if there are several.
func whose(figures []*Figure, t Trait, values []string) []string {
	if len(Values(figures, Device)) > 1 {
		for i, v := range values {
			values[i] += " on " + List(Values(Where(figures, func(f *Figure) bool { return f.Trait(t) == v }), Device))
		}
	}
	return values
}

// Describe lists mismatches as a sentence does.
func Describe(mismatches []Mismatch) string {
	var words []string
	for _, m := range mismatches {
		words = append(words, m.String())
	}
	return List(words)
}

// ByDefault leaves out the boots with other mitigations, where a device also has one with the default.
func ByDefault(figures []*Figure) (kept []*Figure) {
	for _, boots := range Group(figures, func(f *Figure) string { return f.Key([]Trait{RunNumber, Device, Kernel, CPU}) }) {
		if plain := Where(boots, func(f *Figure) bool { return f.Boot.Asked.Parameters() == "" }); plain != nil {
			boots = plain
		}
		kept = append(kept, boots...)
	}
	return kept
}
