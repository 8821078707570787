package profiles

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Settings say how a device is set for one path. What is unset stays as it was found.
type Settings struct {
	Eswitch   string            `json:"eswitch,omitempty"`   // "legacy" or "switchdev"
	Params    map[string]string `json:"params,omitempty"`    // devlink's
	Resources map[string]uint64 `json:"resources,omitempty"` // sizes, by devlink's path
	Queues    int               `json:"queues,omitempty"`    // of each port
}

func (s *Settings) schema() map[string]setter {
	return map[string]setter{
		"eswitch":   single(&s.Eswitch, oneOf("legacy", "switchdev")),
		"params":    named(&s.Params, "{flow_steering_mode: smfs}", strings.TrimSpace, paramValue),
		"resources": named(&s.Resources, "{/kvd/linear: 98304}", resourcePath, resourceSize),
		"queues":    single(&s.Queues, between(1, 4096)),
	}
}

func settingsSchema(byPath *map[string]Settings, paths []string) map[string]setter {
	setters := map[string]setter{}
	for _, path := range paths {
		setters["settings."+path] = func(block *yaml.Node) error {
			var s Settings
			err := s.read(block)
			if *byPath == nil {
				*byPath = map[string]Settings{}
			}
			(*byPath)[path] = s
			return err
		}
	}
	return setters
}

func (s *Settings) read(block *yaml.Node) error {
	setters := s.schema()
	return eachPair(block, "{eswitch: switchdev, queues: 8}", func(key string, value *yaml.Node) error {
		set, ok := setters[strings.ToLower(key)]
		if !ok {
			return errors.New("unknown key; " + suggest(key, slices.Sorted(maps.Keys(setters))))
		}
		return set(value)
	})
}

// named reads a block whose keys are the device's own, and so keep their case.
func named[T any](dst *map[string]T, example string, name func(string) string, parse parser[T]) setter {
	return func(block *yaml.Node) error {
		*dst = map[string]T{}
		return eachPair(block, example, func(key string, n *yaml.Node) error {
			var value T
			err := single(&value, parse)(n)
			(*dst)[name(key)] = value
			return err
		})
	}
}

func eachPair(block *yaml.Node, example string, read func(key string, value *yaml.Node) error) error {
	if block.Kind != yaml.MappingNode {
		return errors.New("takes a block, as in " + example)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(block.Content, 2) {
		key := pair[0].Value
		if key == "" {
			return errors.New("a key must be a plain word")
		}
		if seen[key] {
			return fmt.Errorf("%s: is set twice; remove one", key)
		}
		seen[key] = true
		if err := read(key, resolved(pair[1])); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func paramValue(s string) (string, error) {
	if s == "" {
		return "", errors.New("has no value; give it as 'devlink dev param' shows it")
	}
	return s, nil
}

// resourcePath adds the first slash, which the devlink tool does not insist on.
func resourcePath(s string) string { return "/" + strings.Trim(s, "/ ") }

func resourceSize(s string) (uint64, error) {
	n, err := between(0, 1<<53)(s)
	return uint64(n), err
}
