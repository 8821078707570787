package figure

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/result"
)

// A Trait is something in which two cells can differ.
type Trait string

// The traits that code refers to. Each field of [result.Cell] is one too, under its JSON name.
const (
	Device      Trait = "device"
	Kernel      Trait = "kernel"
	CPU         Trait = "cpu"
	Mitigations Trait = "mitigations"

	Measure     Trait = "measure"
	Path        Trait = "path"
	Table       Trait = "table"
	Family      Trait = "family"
	FrameSize   Trait = "frame_size"
	WorkingSet  Trait = "working_set"
	LoadPercent Trait = "load_percent"
	Cores       Trait = "cores"
	Method      Trait = "method"
	Algorithm   Trait = "algorithm"

	Host      Trait = "host"
	Firmware  Trait = "firmware"
	RunNumber Trait = "run" // its place among the runs, from 1

	Routes          Trait = "table contents"
	Topology        Trait = "topology"
	Queues          Trait = "queues"
	ForwardingCores Trait = "forwarding cores"
	Timestamps      Trait = "timestamp source"
	Tester          Trait = "tester"
	XDPMode         Trait = "XDP mode"
	Settings        Trait = "settings of the measurement"
)

var (
	// BootTraits are chosen by the lab and the profile's boots.
	BootTraits = []Trait{Device, Kernel, CPU, Mitigations}
	// OriginTraits tell boots apart across runs.
	OriginTraits = []Trait{Device, CPU, Kernel, Mitigations, Host, Firmware, RunNumber}
	// CellTraits are chosen by the rest of the profile's matrix.
	CellTraits = cellTraits()
	// Conditions are not chosen but found, and can spoil a comparison.
	Conditions = []Trait{Routes, Settings, Topology, Queues, ForwardingCores, Timestamps, Tester, XDPMode}
)

// cellFields follows result.Cell, so that a new dimension needs no line here.
var cellFields = func() map[Trait][]int {
	fields := map[Trait][]int{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[result.Cell]()) {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name {
		case "", "-", "name", "boot", "working_set":
		case "working_set_limit": // what was asked for, which is the same on every table
			fields[WorkingSet] = field.Index
		default:
			fields[Trait(name)] = field.Index
		}
	}
	return fields
}()

func cellTraits() []Trait {
	traits := []Trait{Measure, Path, Algorithm, Method, Family, Table, FrameSize}
	known := len(traits)
	for t := range cellFields {
		if !slices.Contains(traits, t) {
			traits = append(traits, t)
		}
	}
	slices.Sort(traits[known:])
	return traits
}

func traitsOf(f *Figure, cell result.Cell) map[Trait]string {
	traits := map[Trait]string{}
	for t, index := range cellFields {
		if v := reflect.ValueOf(cell).FieldByIndex(index); !v.IsZero() || v.Kind() == reflect.Bool {
			traits[t] = fmt.Sprint(v.Interface())
		}
	}
	b := f.Boot
	traits[Device], traits[Kernel] = f.Device, cmp.Or(b.Asked.Kernel, b.Kernel)
	traits[CPU], traits[Mitigations] = f.CPU, f.Mitigations
	traits[Method], traits[Algorithm] = cmp.Or(f.Method, traits[Method]), cmp.Or(f.Algorithm, traits[Algorithm])

	traits[Host], traits[Firmware] = f.Host, f.Firmware

	addConditions(traits, f, cell)
	return traits
}

// Trait returns the figure's value of t, which is empty where t does not apply.
func (f *Figure) Trait(t Trait) string { return f.traits[t] }

// Key is the same for figures that agree in all those traits.
func (f *Figure) Key(traits []Trait) string {
	var key strings.Builder
	for _, t := range traits {
		key.WriteString(f.traits[t])
		key.WriteByte(0)
	}
	return key.String()
}

// Values lists the distinct values of t among the figures to which it applies.
func Values(figures []*Figure, t Trait) (values []string) {
	seen := map[string]bool{"": true}
	for _, f := range figures {
		if v := f.traits[t]; !seen[v] {
			seen[v], values = true, append(values, v)
		}
	}
	return values
}

// Varying returns those of the traits in which the figures differ.
func Varying(figures []*Figure, traits []Trait) []Trait {
	return slices.DeleteFunc(slices.Clone(traits), func(t Trait) bool {
		return !slices.ContainsFunc(figures, func(f *Figure) bool { return f.traits[t] != figures[0].traits[t] })
	})
}

// Without returns the traits but for some.
func Without(traits []Trait, some ...Trait) []Trait {
	return slices.DeleteFunc(slices.Clone(traits), func(t Trait) bool { return slices.Contains(some, t) })
}
