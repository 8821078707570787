package profiles

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

const schemaFile = "profile.schema.json"

// A rule is as much of a JSON Schema as the loader can be held to.
type rule struct {
	Properties       map[string]rule
	AnyOf            []rule
	Enum             []any
	Minimum, Maximum *int
}

func TestSchemaHasTheLoadersKeysAndValues(t *testing.T) {
	text, err := os.ReadFile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	var top rule
	if err := json.Unmarshal(text, &top); err != nil {
		t.Fatal(err)
	}
	rules := map[string]rule{}
	for key, r := range top.Properties {
		for member, inner := range r.Properties {
			rules[key+"."+member] = inner
		}
		if r.Properties == nil {
			rules[key] = r
		}
	}
	setters := func() map[string]setter {
		all := loader.schema(new(Profile), new(bootLists))
		maps.Copy(all, settingsSchema(new(map[string]Settings), loader.pathNames(nil)))
		return all
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(setters())), slices.Sorted(maps.Keys(rules))); diff != "" {
		t.Fatalf("keys (-loader +schema):\n%s", diff)
	}

	for key, r := range rules {
		if r.AnyOf != nil {
			r = r.AnyOf[0]
		}
		allowed := map[any]bool{}
		for _, value := range r.Enum {
			allowed[value] = true
		}
		if r.Minimum != nil {
			allowed = map[any]bool{*r.Minimum - 1: false, *r.Minimum: true, *r.Maximum: true, *r.Maximum + 1: false}
		}
		for value, want := range allowed {
			if err := setters()[key](&yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}); (err == nil) != want {
				t.Errorf("%s: %v: the schema allows it: %t; the loader says %v", key, value, want, err)
			}
		}
	}
}

func TestBuiltinProfilesFitTheSchema(t *testing.T) {
	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text []byte) error {
		var document any
		if err := yaml.Unmarshal(text, &document); err != nil {
			return err
		}
		return compiled.Validate(document)
	}
	for _, name := range Names() {
		source, _ := Source(name)
		p, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		resolved, _ := json.Marshal(p)
		if asWritten, asResolved := validate(source), validate(resolved); asWritten != nil || asResolved != nil {
			t.Errorf("%s: as written: %v; as resolved: %v", name, asWritten, asResolved)
		}
	}
	for _, bad := range []string{"round: 6", "paths: [dpdk]", "bed: {kind: vm, disk: 1}"} {
		if validate([]byte(bad)) == nil {
			t.Errorf("the schema allows %s", bad)
		}
	}
}
