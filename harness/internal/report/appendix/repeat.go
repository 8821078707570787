package appendix

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// YAML writes a profile or a lab as a user would, so that it can be run again.
func YAML(profileOrLab any) (string, error) {
	text, err := json.Marshal(profileOrLab) // their JSON keys are those of the files
	if err != nil {
		return "", err
	}
	var doc yaml.Node
	if err := yaml.Unmarshal(text, &doc); err != nil {
		return "", err
	}
	top := doc.Content[0]
	tidy(top)
	top.Style = 0

	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(top); err != nil {
		return "", err
	}
	err = encoder.Close()
	return out.String(), err
}

// tidy drops quotes and empty keys, and gives each block of a list a line of its own.
func tidy(n *yaml.Node) {
	for _, child := range n.Content {
		tidy(child)
	}
	switch n.Kind {
	case yaml.ScalarNode:
		n.Style = 0
	case yaml.SequenceNode:
		if len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode {
			n.Style = 0
		}
	case yaml.MappingNode:
		var kept []*yaml.Node
		for pair := range slices.Chunk(n.Content, 2) {
			if !empty(pair[1]) {
				kept = append(kept, pair...)
			}
		}
		n.Content = kept
	}
}

func empty(n *yaml.Node) bool {
	if n.Kind == yaml.ScalarNode {
		return n.Tag == "!!null" || n.Value == ""
	}
	return !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !empty(child) })
}
