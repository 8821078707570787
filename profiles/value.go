package profiles

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// A setter checks a value from a profile and stores it. Values are read from
// their text, not from what YAML makes of it: kernel 6.10 is not the number 6.1.
type setter func(*yaml.Node) error

// A parser checks one word.
type parser[T any] func(string) (T, error)

func single[T any](dst *T, parse parser[T]) setter {
	return func(n *yaml.Node) (err error) {
		if n.Kind != yaml.ScalarNode {
			return errors.New("takes a single value, not a list or a block")
		}
		*dst, err = parse(n.Value)
		return err
	}
}

// list takes a single value for a list of one.
func list[T comparable](dst *[]T, parse parser[T]) setter {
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
			if item = resolved(item); item.Kind != yaml.ScalarNode {
				return errors.New("takes plain values, as in [a, b]; a value that holds \": \" needs quotes")
			}
			v, err := parse(item.Value)
			if err != nil {
				if n.Kind == yaml.ScalarNode && strings.ContainsAny(n.Value, ",; ") {
					return fmt.Errorf("%w; write a list in brackets, as in [a, b]", err)
				}
				return err
			}
			if slices.Contains(*dst, v) {
				return fmt.Errorf("%q is listed twice; remove one", item.Value)
			}
			*dst = append(*dst, v)
		}
		return nil
	}
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func oneOf(words ...string) parser[string] {
	return func(s string) (string, error) {
		if word := strings.ToLower(strings.TrimSpace(s)); slices.Contains(words, word) {
			return word, nil
		}
		return "", fmt.Errorf("unknown value %q; %s", s, suggest(s, words))
	}
}

func between(low, high int) parser[int] {
	return func(s string) (int, error) {
		n, err := strconv.Atoi(strings.ReplaceAll(strings.TrimSpace(s), "_", ""))
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("%q will not do; give a whole number from %d to %d", s, low, high)
		}
		return n, nil
	}
}

func family(s string) (int, error) {
	switch strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "ipv") {
	case "4":
		return 4, nil
	case "6":
		return 6, nil
	}
	return 0, fmt.Errorf("unknown family %q; use 4 or 6", s)
}

func yesOrNo(s string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q will not do; give true or false", s)
}

func profileName(s string) (string, error) {
	if s == "" || strings.Contains(s, "/") {
		return "", fmt.Errorf("%q cannot name a run's directory; give a word", s)
	}
	return s, nil
}

func tableName(s string) (string, error) {
	if strings.TrimSpace(s) == "" {
		return "", errors.New("a table has no name; give a file, or one such as synthetic:full-view")
	}
	return s, nil
}

// suggest names the known word that was probably meant, or else all of them.
func suggest(word string, known []string) string {
	distance := func(k string) int {
		return levenshtein.ComputeDistance(strings.ToLower(word), k)
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= min(2, len(word)/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of: " + strings.Join(known, ", ")
}
