package harness

import (
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/profiles"
)

// Loader reads labs and profiles, and knows the kinds of path and the
// measurements that Run does. A profile may refer to the paths of lab, which may be nil.
func Loader(lab *profiles.Lab) profiles.Loader {
	l := profiles.Loader{Lab: lab}
	for _, kind := range offload.Kinds() {
		l.Kinds = append(l.Kinds, profiles.PathKind{Name: kind.Name, External: kind.External, Options: kind.Options})
	}
	for _, m := range methods {
		l.Measurements = append(l.Measurements, m.measure)
	}
	return l
}
