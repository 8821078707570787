package profiles

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseFile returns a profile's settings by dotted key. It reads the YAML
// itself because viper would forget the lines, which errors must name.
func parseFile(name, dir string, text []byte) (map[string]*setting, error) {
	const example = "'fwdbench profiles quick' prints an example"
	var doc, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	switch err := decoder.Decode(&doc); {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s: the profile is empty; %s", name, example)
	case err != nil:
		return nil, fmt.Errorf("%s: %w; %s", name, err, example)
	case doc.Content[0].Kind != yaml.MappingNode:
		return nil, fmt.Errorf("%s: a profile has lines of the form KEY: VALUE; %s (a route table goes after --table)", name, example)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, fmt.Errorf("%s: holds more than one YAML document; give each profile a file of its own", name)
	}

	f := flattener{dir: dir, origin: func(line int) string { return fmt.Sprintf("%s:%d", name, line) }}
	return f.flatten("", doc.Content[0])
}

// parseOverride reads KEY=VALUE, where VALUE is YAML or a list without brackets.
func parseOverride(override string) (map[string]*setting, error) {
	key, value, ok := strings.Cut(override, "=")
	if !ok || key == "" || strings.TrimSpace(value) == "" {
		return nil, fmt.Errorf("--set %s: write KEY=VALUE, as in --set rounds=6", override)
	}
	// Commas are part of a kernel parameter.
	if strings.Contains(value, ",") && !strings.Contains(value, "=") && !strings.ContainsAny(value[:1], `[{"'`) {
		value = "[" + value + "]"
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	if strings.ContainsAny(value[:1], `[{"'`) {
		var doc yaml.Node
		if err := yaml.Unmarshal([]byte(value), &doc); err != nil {
			return nil, fmt.Errorf("--set %s: %w", override, err)
		}
		node = doc.Content[0]
	}
	f := flattener{origin: func(int) string { return "--set " + override }}
	return f.flatten(key, node)
}

type flattener struct {
	dir      string
	origin   func(line int) string
	settings map[string]*setting
}

func (f *flattener) flatten(key string, n *yaml.Node) (map[string]*setting, error) {
	f.settings = map[string]*setting{}
	return f.settings, f.add(key, n.Line, n)
}

// add goes no deeper than the schema does, which also ends a cycle of aliases.
func (f *flattener) add(key string, line int, n *yaml.Node) error {
	key, n = strings.ToLower(key), resolved(n)
	if n.Kind != yaml.MappingNode || strings.Contains(key, ".") || (key != "" && len(n.Content) == 0) {
		if first, ok := f.settings[key]; ok {
			return fmt.Errorf("%s: %s: set already at %s; remove one", f.origin(line), key, first.origin)
		}
		f.settings[key] = &setting{n, f.origin(line), f.dir}
		return nil
	}
	if key != "" {
		key += "."
	}
	for i := 0; i < len(n.Content); i += 2 {
		name := n.Content[i]
		if name.Value == "" {
			return fmt.Errorf("%s: a key must be a plain word", f.origin(name.Line))
		}
		if err := f.add(key+name.Value, name.Line, n.Content[i+1]); err != nil {
			return err
		}
	}
	return nil
}
