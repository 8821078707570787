package cli_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/harness"
)

func TestShippedSchemaIsCurrent(t *testing.T) {
	file, err := os.ReadFile("../../profiles/profile.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	generated, err := json.MarshalIndent(harness.Loader(nil).JSONSchema(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(generated)+"\n", string(file)); diff != "" {
		t.Errorf("run 'go run . profiles --schema > profiles/profile.schema.json' (-generated +shipped):\n%s", diff)
	}
}
