package offload

import (
	"context"

	"github.com/fwdbench/fwdbench/offload/routes"
)

// A Variant is a way to set the kernel's lookup up that changes its cost.
type Variant struct {
	FIBRule        bool `json:"fib_rule,omitempty"`        // a custom rule exists, and matches nothing
	IgnoreLinkdown bool `json:"ignore_linkdown,omitempty"` // ignore_routes_with_linkdown
	NextHopDown    bool `json:"next_hop_down,omitempty"`   // a route over a dead link goes before each of the table's
}

// Words names what differs from a plain router.
func (v Variant) Words() (words []string) {
	if v.FIBRule {
		words = append(words, "fib-rule")
	}
	if v.IgnoreLinkdown {
		words = append(words, "ignore-linkdown")
	}
	if v.NextHopDown {
		words = append(words, "next-hop-down")
	}
	return words
}

func (r *Router) shadow(context.Context, *routes.Table) error { return nil }
