package routes

import (
	"fmt"
	"net/netip"
	"testing"

	"pgregory.net/rapid"
)

func checkSynthetic(t rapid.TB, name string, size int, seed uint64) {
	t.Helper()
	table, _, err := Open(fmt.Sprintf("synthetic:%s:%d", name, size), seed)
	if err != nil {
		t.Fatal(err)
	}
	if table.size() != size {
		t.Fatalf("got %d routes, want %d", table.size(), size)
	}
	if !table.family(IPv4).canonical() || !table.family(IPv6).canonical() {
		t.Fatal("the routes are not masked, sorted and distinct")
	}
	if _, leftOut := table.Routable(); len(leftOut) > 0 {
		t.Fatalf("loading would leave out %v", leftOut)
	}
}

func TestSyntheticTablesHaveTheirSizeAndAreRoutable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"full-view", "contiguous-32", "contiguous-48", "random-128"}).Draw(t, "name")
		checkSynthetic(t, name, rapid.IntRange(1, 3000).Draw(t, "size"), rapid.Uint64().Draw(t, "seed"))
	})
}

// From about 5M routes on, there are not enough /16s to go round.
func TestFullViewOutgrowsItsShortPrefixes(t *testing.T) {
	if scaled := view4.scaled(maxRoutes); scaled.total() != maxRoutes || scaled[16] != room(view4.regions, 16) {
		t.Errorf("got the lengths %v", scaled)
	}
}

func TestSeedsKeepTheirMeaning(t *testing.T) {
	for spec, want := range map[string]string{
		"synthetic:full-view":  "65abe260209b9a3f",
		"synthetic:random-128": "6eaba16396e47461",
	} {
		if got := mustOpen(t, spec).Checksum()[:16]; got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func ExampleOpen() {
	table, _, err := Open("synthetic:contiguous-48:3", 1)
	if err != nil {
		panic(err)
	}
	for p := range table.All(IPv6) {
		fmt.Println(p)
	}
	fmt.Println(NewMatcher(table).Match(netip.MustParseAddr("2400:0:1::7")))
	// Output:
	// 2400::/48
	// 2400:0:1::/48
	// 2400:0:2::/48
	// 2400:0:1::/48 true
}
