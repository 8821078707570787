package routes

import (
	"bytes"
	"encoding/gob"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func tableOf(prefixes ...string) *Table {
	var parsed []netip.Prefix
	for _, p := range prefixes {
		parsed = append(parsed, netip.MustParsePrefix(p))
	}
	return New(parsed...)
}

func mustOpen(t testing.TB, spec string) *Table {
	t.Helper()
	table, _, err := Open(spec, 1)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func everyRoute(t *Table) []netip.Prefix {
	return slices.AppendSeq(slices.Collect(t.All(IPv4)), t.All(IPv6))
}

// anyAddr favours a few byte values, so that prefixes nest, repeat and fall
// into special ranges.
var anyAddr = rapid.Custom(func(t *rapid.T) netip.Addr {
	size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
	octet := rapid.OneOf(rapid.SampledFrom([]byte{0, 1, 18, 0x20, 127, 198, 224, 0xfe, 0xff}), rapid.Byte())
	a, _ := netip.AddrFromSlice(rapid.SliceOfN(octet, size, size).Draw(t, "bytes"))
	return a
})

var anyPrefix = rapid.Custom(func(t *rapid.T) netip.Prefix {
	a := anyAddr.Draw(t, "addr")
	return netip.PrefixFrom(a, rapid.IntRange(0, a.BitLen()).Draw(t, "bits"))
})

func sortedSet(prefixes []netip.Prefix) (set []netip.Prefix) {
	for _, p := range prefixes {
		set = append(set, p.Masked())
	}
	slices.SortFunc(set, netip.Prefix.Compare)
	return slices.Compact(set)
}

func TestNewMasksSortsAndMerges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prefixes := rapid.SliceOfN(anyPrefix, 60, 200).Draw(t, "prefixes")
		if got, want := everyRoute(New(prefixes...)), sortedSet(prefixes); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestChecksumIgnoresOrderAndDuplicates(t *testing.T) {
	table := mustOpen(t, "synthetic:full-view:400k") // large enough to settle several times
	var prefixes []netip.Prefix
	for seed := range uint64(2) {
		prefixes = slices.AppendSeq(slices.AppendSeq(prefixes, table.Shuffled(IPv6, seed)), table.Shuffled(IPv4, seed))
	}
	if New(prefixes...).Checksum() != table.Checksum() {
		t.Error("shuffling and repeating the routes changed the checksum")
	}
	if table.Sample(table.size()-1, 1).Checksum() == table.Checksum() {
		t.Error("dropping a route left the checksum as it was")
	}
}

func TestShuffledFollowsTheSeed(t *testing.T) {
	table := mustOpen(t, "synthetic:contiguous-32:100")
	order := func(seed uint64) []netip.Prefix { return slices.Collect(table.Shuffled(IPv4, seed)) }
	if !slices.Equal(order(1), order(1)) || slices.Equal(order(1), order(2)) {
		t.Error("the order must depend on the seed, and on nothing else")
	}
	if !slices.Equal(sortedSet(order(1)), everyRoute(table)) {
		t.Error("shuffling changed the routes")
	}
}

func TestOnly(t *testing.T) {
	table := tableOf("10.0.0.0/8", "2001:db8::/32").Only(IPv6)
	if table.Len(IPv4) != 0 || table.Len(IPv6) != 1 {
		t.Errorf("got %v", everyRoute(table))
	}
}

func TestSampleIsExactAndUniform(t *testing.T) {
	table := mustOpen(t, "synthetic:full-view:20")
	drawn := map[netip.Prefix]int{}
	for seed := range uint64(4000) {
		sample := everyRoute(table.Sample(5, seed))
		if len(sample) != 5 {
			t.Fatalf("seed %d gave %d routes, want 5", seed, len(sample))
		}
		for _, p := range sample {
			drawn[p]++
		}
	}
	for _, p := range everyRoute(table) {
		if n := drawn[p]; n < 880 || n > 1120 {
			t.Errorf("%v was drawn %d times, want about 1000", p, n)
		}
	}
}

func TestTableSurvivesGob(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := New(rapid.SliceOf(anyPrefix).Draw(t, "prefixes")...)
		var wire bytes.Buffer
		var received Table
		if err := gob.NewEncoder(&wire).Encode(sent); err != nil {
			t.Fatal(err)
		}
		if err := gob.NewDecoder(&wire).Decode(&received); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(everyRoute(&received), everyRoute(sent)) {
			t.Fatalf("got %v, want %v", everyRoute(&received), everyRoute(sent))
		}
	})
}

func FuzzUnmarshalBinary(f *testing.F) {
	valid, _ := tableOf("10.0.0.0/8", "10.1.0.0/16", "::/0").MarshalBinary()
	f.Add(valid)
	f.Add(valid[:len(valid)-1])
	f.Add([]byte("\x00\x00\x00\x01\x0a\x00\x00\x01\x08"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var table Table
		if table.UnmarshalBinary(data) == nil && New(everyRoute(&table)...).Checksum() != table.Checksum() {
			t.Errorf("accepted a table that New would not make: %v", everyRoute(&table))
		}
	})
}

func TestHas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prefixes := sortedSet(rapid.SliceOf(anyPrefix).Draw(t, "prefixes"))
		table := New(prefixes...)
		for _, p := range append(rapid.SliceOf(anyPrefix).Draw(t, "others"), prefixes...) {
			if got, want := table.Has(p), slices.Contains(prefixes, p); got != want {
				t.Fatalf("Has(%v) = %v", p, got)
			}
		}
	})
}
