package guesttest

import (
	"os"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestGuestHasItsProgramsAndModules(t *testing.T) {
	m := guest.Machine{Programs: []string{"ip", "tc"}, Modules: guest.FlowerModules}
	Run(t, "6.12", m, func(t *testing.T) {
		rules := testenv.Shell(t, `ip link add x0 type veth peer x1; tc qdisc add dev x0 ingress
			tc filter add dev x0 ingress protocol ip flower action csum ip; tc filter show dev x0 ingress`)
		if !strings.Contains(rules, "csum") || os.Getppid() != 1 || len(LookupModule(t)) == 0 {
			t.Errorf("the parent is %d, and the rules are %q", os.Getppid(), rules)
		}
	})
}
