// Package formats finds the prefixes in a route table as routers, collectors
// and people write it.
package formats

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"
)

// Source describes an input that was read to its end.
type Source struct {
	Format      string
	Compression string
	Notes       []string
}

// Read calls add for every prefix in r, as it is written there.
func Read(r io.Reader, add func(netip.Prefix) error) (Source, error) {
	source := Source{Format: "prefix list"}
	in := bufio.NewReader(r)
	r = in
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return source, err
		}
		r, source.Compression = unzipped, "gzip"
	}
	found := false
	lines := bufio.NewScanner(r)
	for n := 1; lines.Scan(); n++ {
		fields := strings.Fields(lines.Text())
		if len(fields) == 0 || strings.ContainsAny(fields[0][:1], "#;") {
			continue
		}
		p, err := netip.ParsePrefix(fields[0])
		if err == nil {
			err = add(p)
		}
		if err != nil {
			return source, fmt.Errorf("line %d: %w", n, err)
		}
		found = true
	}
	if lines.Err() == nil && !found {
		return source, errors.New("no routes found")
	}
	return source, lines.Err()
}
