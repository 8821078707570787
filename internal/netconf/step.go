package netconf

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// A step undoes one change. Steps are plain data that survive JSON, and are
// recorded before the change is made, so each must do no harm if its change
// never happened or is undone already.
type step interface {
	undo() error
}

// A lastingStep undoes a change that a reboot does not. All others are void in
// a later boot.
type lastingStep interface {
	step
	outlastsBoot()
}

var (
	stepKinds    = map[reflect.Type]string{}
	stepDecoders = map[string]func([]byte) (step, error){}
)

// register lets steps of type S into a journal. A later version of fwdbench may
// have to replay it, so a kind keeps its name and its fields.
func register[S step](kind string) {
	stepKinds[reflect.TypeFor[S]()] = kind
	stepDecoders[kind] = func(data []byte) (step, error) {
		var s S
		err := json.Unmarshal(data, &s)
		return s, err
	}
}

func init() {
	register[address]("address")
	register[feature]("feature")
	register[linkState]("link")
	register[loan]("loan")
	register[neighbour]("neighbour")
	register[ourRoutes]("routes")
	register[sysctl]("sysctl")
}

// An entry is one line of a journal.
type entry struct {
	place
	Kind string          `json:"kind"`
	Step json.RawMessage `json:"step"`
}

func encodeStep(s step, at place) ([]byte, error) {
	kind, ok := stepKinds[reflect.TypeOf(s)]
	if !ok {
		return nil, fmt.Errorf("steps of type %T are not registered", s)
	}
	data, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	line, err := json.Marshal(entry{at, kind, data})
	return append(line, '\n'), err
}

func decodeStep(line []byte) (step, place, error) {
	var e entry
	if err := json.Unmarshal(line, &e); err != nil {
		return nil, place{}, err
	}
	decode, ok := stepDecoders[e.Kind]
	if !ok {
		return nil, place{}, fmt.Errorf("this version of fwdbench knows no step %q", e.Kind)
	}
	s, err := decode(e.Step)
	return s, e.place, err
}
