package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/tools/txtar"
	"pgregory.net/rapid"
)

func readAll(r io.Reader) (prefixes []netip.Prefix, source Source, err error) {
	source, err = Read(r, func(p netip.Prefix) error {
		prefixes = append(prefixes, p)
		return nil
	})
	return prefixes, source, err
}

type example struct{ name, input, want string }

func examples(t testing.TB) (all []example) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no examples")
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for pair := range slices.Chunk(archive.Files, 2) {
			all = append(all, example{pair[0].Name, string(pair[0].Data), strings.TrimSpace(string(pair[1].Data))})
		}
	}
	return all
}

func (e example) check(t *testing.T, r io.Reader) {
	t.Helper()
	prefixes, source, err := readAll(r)
	if err != nil {
		if !strings.HasPrefix(err.Error(), e.want) {
			t.Errorf("got the error %q, want:\n%s", err, e.want)
		}
		return
	}
	got := append([]string{source.Format, strings.Trim(fmt.Sprint(prefixes), "[]")}, source.Notes...)
	if diff := cmp.Diff(strings.Split(e.want, "\n"), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
	return func(s string) string {
		encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(s)
		return encoded
	}
}

func withLineEnds(end string) func(string) string {
	return func(s string) string { return strings.ReplaceAll(s, "\n", end) }
}

var waysToSave = map[string]func(string) string{
	"unchanged":        func(s string) string { return s },
	"BOM":              func(s string) string { return "\ufeff" + s },
	"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	"CRLF":             withLineEnds("\r\n"),
	"CR":               withLineEnds("\r"),
	"UTF-16LE":         utf16(unicode.LittleEndian, unicode.UseBOM),
	"UTF-16BE":         utf16(unicode.BigEndian, unicode.UseBOM),
}

func TestExamples(t *testing.T) {
	for _, e := range examples(t) {
		t.Run(e.name, func(t *testing.T) {
			for way, save := range waysToSave {
				if e.check(t, iotest.OneByteReader(strings.NewReader(save(e.input)))); t.Failed() {
					t.Fatalf("saved as: %s", way)
				}
			}
		})
	}
}

func TestUTF16NeedsItsByteOrderMark(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		const text = "#\r\n10.0.0.0/8\r\n" // big-endian, its CR stands where MRT has the type of a table dump
		example{want: "prefix list\n10.0.0.0/8"}.check(t, strings.NewReader(utf16(order, unicode.UseBOM)(text)))
		if _, _, err := readAll(strings.NewReader(utf16(order, unicode.IgnoreBOM)("10.0.0.0/8\n"))); !errors.Is(err, errNotText) {
			t.Errorf("without the mark: got %v", err)
		}
	}
}

func TestColouredOutput(t *testing.T) {
	e := example{want: "ip route\n10.0.0.0/8"}
	e.check(t, strings.NewReader("\x1b[35m10.0.0.0/8 \x1b[0mdev \x1b[36me0 \x1b[0m\n"))
}

var anyPrefix = rapid.Custom(func(t *rapid.T) netip.Prefix {
	size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
	a, _ := netip.AddrFromSlice(rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "bytes"))
	return netip.PrefixFrom(a, rapid.IntRange(0, a.BitLen()).Draw(t, "bits")).Masked()
})

// layouts write a route with the prefix as %[1]s, or its address and length as
// %[2]s and %[3]d. Each has a next hop to mislead the reader.
var layouts = map[string]struct{ head, route, tail string }{
	"list":       {"# routes\n", "%[1]s 192.0.2.2\n", ""},
	"pfx2as":     {"", "%[2]s\t%[3]d\t64500\n", ""},
	"RIS whois":  {"% dump\n", "64500\t%[1]s\t12\n", ""},
	"CSV":        {"gateway,prefix\n", "192.0.2.2,\"%[1]s\"\n", ""},
	"TSV":        {"via\tnetwork\tlength\n", "192.0.2.2\t%[2]s\t%[3]d\n", ""},
	"JSON":       {"[", "{\"gateway\":\"192.0.2.2\",\"dst\":\"%[1]s\"},\n", "{}]"},
	"JSON keys":  {"{", "\"%[1]s\":{\"via\":\"192.0.2.2/32\"},\n", "\"end\":1}"},
	"bgpdump -m": {"", "TABLE_DUMP2|1|B|192.0.2.2|1|%[1]s|1|IGP|192.0.2.2|0|0||NAG||\n", ""},
	"ip route":   {"", "%[1]s proto bgp\n\tnexthop via 192.0.2.2 dev e0\n", ""},
	"route -n":   {"Kernel IPv6 routing table\n", "%[1]s  192.0.2.2  UG 1 0 0 e0\n", ""},
	"BIRD":       {"", "%[1]s unicast [up 10:00:00] * (100)\n\tvia 192.0.2.2 on e0\n", ""},
	"show route": {"", "O E2 %[1]s [110/20] via 192.0.2.2\n     [110/20] via 192.0.2.3\n", ""},
	"show bgp":   {"BGP table version is 1\n", "*>i%[1]s\n   192.0.2.2 0 i\n* i  192.0.2.3 0 i\n", ""},
	"NX-OS bgp":  {"BGP table version is 1\nPath type: i-internal\n", "*>e%[1]s  192.0.2.2 0 i\n", ""},
	"Junos":      {"", "%[1]s *[BGP/170] 1d\n   >  to 192.0.2.2 via ge-0/0/0.0\n", ""},
}

func writeLayout(name string, prefixes []netip.Prefix) string {
	layout := layouts[name]
	text := layout.head
	for _, p := range prefixes {
		text += fmt.Sprintf(layout.route, p, p.Addr(), p.Bits())
	}
	return text + layout.tail
}

func TestEveryLayoutGivesBackItsPrefixes(t *testing.T) {
	for name := range layouts {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			want := rapid.SliceOfN(anyPrefix, 1, 20).Draw(t, "prefixes")
			text := writeLayout(name, want)
			if got, _, err := readAll(strings.NewReader(text)); err != nil || !slices.Equal(got, want) {
				t.Fatalf("got %v, %v from:\n%s", got, err, text)
			}
		}))
	}
}

func TestEveryLayoutRefusesABadLength(t *testing.T) {
	marker := netip.MustParsePrefix("10.0.0.0/31")
	for name := range layouts {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			prefixes := rapid.SliceOfN(anyPrefix, 0, 5).Draw(t, "prefixes")
			prefixes = slices.Insert(prefixes, rapid.IntRange(0, len(prefixes)).Draw(t, "at"), marker)
			text := strings.NewReplacer("10.0.0.0/31", "10.0.0.0/33", "10.0.0.0\t31", "10.0.0.0\t33").Replace(writeLayout(name, prefixes))
			if _, _, err := readAll(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), `"10.0.0.0/33" has a bad length`) {
				t.Fatalf("got the error %v from:\n%s", err, text)
			}
		}))
	}
}

// fuzz holds a reader to what is true of any input: it ends, and gives only
// valid prefixes, at least one, or else an error. Start steers the input to it.
func fuzz(f *testing.F, start string) {
	for _, e := range examples(f) {
		f.Add([]byte(e.input))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		prefixes, _, err := readAll(io.MultiReader(strings.NewReader(start), bytes.NewReader(data)))
		if err == nil && len(prefixes) == 0 {
			t.Error("neither routes nor an error")
		}
		if slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return !p.IsValid() }) {
			t.Errorf("an invalid prefix among %v", prefixes)
		}
	})
}

func FuzzList(f *testing.F)     { fuzz(f, "") }
func FuzzCSV(f *testing.F)      { fuzz(f, "network,mask\n10.0.0.0,8\n") }
func FuzzJSON(f *testing.F)     { fuzz(f, "[]") }
func FuzzBGPDump(f *testing.F)  { fuzz(f, "TABLE_DUMP2|") }
func FuzzIPRoute(f *testing.F)  { fuzz(f, "default dev e0\n") }
func FuzzNetTools(f *testing.F) { fuzz(f, "Kernel IP routing table\n") }
func FuzzListing(f *testing.F)  { fuzz(f, "BIRD 2 ready.\n") }
