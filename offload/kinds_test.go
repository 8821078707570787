package offload

import (
	"fmt"
	"testing"
)

func TestKindsCheckTheirOptions(t *testing.T) {
	for _, tt := range []struct{ kind, name, value, want string }{
		{"xdp-table", "mode", "generic", "<nil>"},
		{"xdp-fib", "mode", "offload", `mode: unknown value "offload"; use one of: native, generic`},
		{"xdp-fib", "mod", "native", `unknown option "mod"; the kind xdp-fib takes mode`},
		{"kernel", "mode", "native", `unknown option "mode"; the kind kernel takes none`},
	} {
		kind, _ := KindOf(tt.kind)
		if err := kind.CheckOptions(map[string]string{tt.name: tt.value}); fmt.Sprint(err) != tt.want {
			t.Errorf("%+v: %v", tt, err)
		}
	}
}

func TestEachKindIsWhole(t *testing.T) {
	seen := map[string]bool{}
	for _, k := range Kinds() {
		if seen[k.Name] || k.Baseline != (k.Name == Baseline().Name) || k.External != (k.open == nil) || k.External != (k.Forwarder == "") {
			t.Errorf("%+v", k)
		}
		seen[k.Name] = true
	}
}
