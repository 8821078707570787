package profiles

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A PathKind is what a Loader must know of one kind of path.
type PathKind struct {
	Name     string
	External bool                // only a lab's device can have it, and then no other
	Options  map[string][]string // the values of each option, or nil for any text
}

// A PathSpec is one entry of paths. It converts to an offload.PathSpec.
type PathSpec struct {
	Name    string            `json:"name"`
	Kind    string            `json:"kind"`
	Options map[string]string `json:"options,omitempty"`
}

// Plain returns the path that a kind's name stands for.
func Plain(kind string) PathSpec { return PathSpec{Name: kind, Kind: kind} }

// PathNames returns the name of each path.
func PathNames(paths []PathSpec) (names []string) {
	for _, p := range paths {
		names = append(names, p.Name)
	}
	return names
}

func (p PathSpec) equal(q PathSpec) bool {
	return p.Name == q.Name && p.Kind == q.Kind && maps.Equal(p.Options, q.Options)
}

// pathBlock is a PathSpec without its methods.
type pathBlock PathSpec

// String gives the entry as it is written in a profile.
func (p PathSpec) String() string {
	if p.equal(Plain(p.Kind)) {
		return p.Name
	}
	text, _ := json.Marshal(pathBlock(p)) // of plain data
	return string(text)
}

// MarshalJSON writes the name alone where that says it all.
func (p PathSpec) MarshalJSON() ([]byte, error) {
	if p.equal(Plain(p.Kind)) {
		return json.Marshal(p.Name)
	}
	return json.Marshal(pathBlock(p))
}

// UnmarshalJSON takes a kind's name or a block.
func (p *PathSpec) UnmarshalJSON(text []byte) error {
	if *p = (PathSpec{}); json.Unmarshal(text, &p.Name) == nil {
		p.Kind = p.Name
		return nil
	}
	return json.Unmarshal(text, (*pathBlock)(p))
}

const pathExample = "{name: xdp-generic, kind: xdp-fib, options: {mode: generic}}"

// A path's name is part of cell names, and a key under settings.
var pathNamePattern = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)

func pathName(s string) (string, error) {
	if name := strings.ToLower(strings.TrimSpace(s)); pathNamePattern.MatchString(name) {
		return name, nil
	}
	return "", fmt.Errorf("%q will not do; use a letter and up to 31 more letters, digits, - and _, as in xdp-generic", s)
}

// known is oneOf, or takes any word if the Loader was told none.
func known(words []string) parser[string] {
	if words == nil {
		return pathName
	}
	return oneOf(words...)
}

func (l Loader) kind(name string) PathKind {
	if i := slices.IndexFunc(l.Kinds, func(k PathKind) bool { return k.Name == name }); i >= 0 {
		return l.Kinds[i]
	}
	return PathKind{}
}

func (l Loader) external(p PathSpec) bool { return l.kind(p.Kind).External }

func (l Loader) kindNames(inLab bool) (names []string) {
	for _, k := range l.Kinds {
		if inLab || !k.External {
			names = append(names, k.Name)
		}
	}
	return names
}

func (l Loader) labPaths() (paths []PathSpec) {
	for _, d := range cmp.Or(l.Lab, &Lab{}).Devices {
		paths = append(paths, d.Paths...)
	}
	return paths
}

// pathNames lists those that may have settings.
func (l Loader) pathNames(sources []map[string]*setting) []string {
	names := append(l.kindNames(false), PathNames(slices.DeleteFunc(l.labPaths(), l.external))...)
	for _, settings := range sources {
		for key, s := range settings {
			var paths []PathSpec
			if name, ok := strings.CutPrefix(key, "settings."); ok && l.Kinds == nil {
				names = append(names, name)
			} else if key == "paths" {
				_ = l.paths(&paths, false)(s.value) // reported when the key's turn comes
			}
			names = append(names, PathNames(paths)...)
		}
	}
	return names
}

// paths reads a list whose entries are names of kinds, or blocks.
func (l Loader) paths(dst *[]PathSpec, inLab bool) setter {
	kindName := known(l.kindNames(inLab))
	return func(n *yaml.Node) error {
		items := n.Content
		if n.Kind != yaml.SequenceNode {
			items = []*yaml.Node{n}
		}
		if len(items) == 0 {
			return errors.New("the list is empty; give it a value or remove the key")
		}
		*dst = nil
		for _, item := range items {
			p, err := l.path(resolved(item), kindName)
			switch {
			case err != nil && n.Kind == yaml.ScalarNode && strings.ContainsAny(n.Value, ",; "):
				return fmt.Errorf("%w; write a list in brackets, as in [a, b]", err)
			case err != nil:
				return err
			case slices.Contains(PathNames(*dst), p.Name):
				return fmt.Errorf("%q is listed twice; remove one", cmp.Or(item.Value, p.Name))
			case slices.ContainsFunc(l.labPaths(), func(q PathSpec) bool { return q.Name == p.Name && !q.equal(p) }):
				return fmt.Errorf("%q names another path in the lab; give each its own name", p.Name)
			}
			*dst = append(*dst, p)
		}
		if len(*dst) > 1 && slices.ContainsFunc(*dst, l.external) {
			return errors.New("an external router has no other path; give it a device of its own")
		}
		return nil
	}
}

func (l Loader) path(n *yaml.Node, kindName parser[string]) (p PathSpec, err error) {
	if n.Kind == yaml.ScalarNode {
		kind, err := kindName(n.Value)
		return Plain(kind), err
	}
	setters := map[string]setter{
		"name":    single(&p.Name, pathName),
		"kind":    single(&p.Kind, kindName),
		"options": named(&p.Options, "{mode: generic}", strings.ToLower, func(s string) (string, error) { return s, nil }),
	}
	err = eachPair(n, pathExample, func(key string, value *yaml.Node) error {
		if set, ok := setters[strings.ToLower(key)]; ok {
			return set(value)
		}
		return errors.New("unknown key; " + suggest(key, slices.Sorted(maps.Keys(setters))))
	})
	p.Name = cmp.Or(p.Name, p.Kind)
	switch {
	case err != nil:
		return p, err
	case p.Kind == "":
		return p, errors.New("a path has no kind; give one, as in " + pathExample)
	case p.equal(Plain(p.Kind)):
		return Plain(p.Kind), nil
	case p.Name == p.Kind || l.kind(p.Name).Name != "":
		return p, fmt.Errorf("%q stands for that kind without options; give this path a name of its own, as in %s", p.Name, pathExample)
	}
	return p, l.checkOptions(p)
}

// checkOptions also gives each value its usual spelling.
func (l Loader) checkOptions(p PathSpec) (err error) {
	options := l.kind(p.Kind).Options
	for _, name := range slices.Sorted(maps.Keys(p.Options)) {
		switch values, ok := options[name]; {
		case l.Kinds == nil:
		case len(options) == 0:
			return fmt.Errorf("%s: a path of the kind %s takes no options", p.Name, p.Kind)
		case !ok:
			return fmt.Errorf("%s: unknown option %q; %s", p.Name, name, suggest(name, slices.Sorted(maps.Keys(options))))
		case values != nil:
			if p.Options[name], err = oneOf(values...)(p.Options[name]); err != nil {
				return fmt.Errorf("%s: %s: %w", p.Name, name, err)
			}
		}
	}
	return nil
}
