package formats

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
)

// csvLayout says where a delimited table has its routes.
type csvLayout struct {
	delimiter rune
	header    []string // as plain names
	prefix    int
	length    int // -1 without such a column
	twin      int // the other family's prefixes, as in "IPv4 prefix,IPv6 prefix"; likewise
}

func (l csvLayout) format() string {
	if l.delimiter == '\t' {
		return "TSV"
	}
	return "CSV"
}

// findHeader looks for a line that names a prefix column, with a route in that
// column below it. It returns the offset of the line after the header.
func findHeader(head []byte) (_ csvLayout, start int, ok bool) {
	const maxTitleLines = 50
	lines := 0
	for line := range bytes.Lines(head) {
		start += len(line)
		for _, delimiter := range ",;\t|" {
			header, _ := newCSVReader(bytes.NewReader(bytes.TrimLeft(line, "#% ")), delimiter).Read()
			if len(header) < 2 || slices.ContainsFunc(header, resemblesRoute) {
				continue
			}
			for i := range header {
				header[i] = plainName(header[i])
			}
			if layout, ok := layoutOf(header, delimiter, head[start:]); ok {
				return layout, start, true
			}
		}
		if lines++; lines == maxTitleLines || flushLeftSignature.Match(line) {
			break
		}
	}
	return csvLayout{}, 0, false
}

// layoutOf picks the columns by their names and by the first rows, since a
// column called "prefix" may hold a prefix, an address or a length.
func layoutOf(header []string, delimiter rune, body []byte) (csvLayout, bool) {
	rows := firstRows(body, delimiter)
	column := func(names []string, except int, fits func(cell string) bool) int {
		for _, name := range names {
			i := slices.Index(header, name)
			if i >= 0 && i != except && slices.ContainsFunc(rows, func(row []string) bool { return fits(cell(row, i)) }) {
				return i
			}
		}
		return -1
	}
	names := slices.Clone(prefixNames)
	for _, name := range header {
		if prefixPart.MatchString(name) && !nextHopStart.MatchString(name) {
			names = append(names, name)
		}
	}
	prefix := column(names, -1, hasLength)
	bare := prefix < 0
	if bare {
		prefix = column(append(slices.Clip(prefixNames), "address", "ipaddress", "ip"), -1, isAddr)
	}
	length := column(lengthNames, prefix, func(cell string) bool { return cell != "" || bare })
	if length < 0 {
		length = column(ambiguousNames, prefix, isLength)
	}
	if bare && prefix >= 0 && length < 0 {
		length = unnamedLength(header, rows, prefix)
	}
	// Beside a column of true prefixes, under whatever name, mere addresses are something else.
	if bare && length < 0 && slices.ContainsFunc(rows, func(row []string) bool { return slices.ContainsFunc(row, hasLength) }) {
		return csvLayout{}, false
	}
	if prefix < 0 {
		return csvLayout{}, false
	}
	twin := slices.Index(header, strings.NewReplacer("4", "6", "6", "4").Replace(header[prefix]))
	if twin == prefix || bare {
		twin = -1
	}
	return csvLayout{delimiter, header, prefix, length, twin}, true
}

func firstRows(body []byte, delimiter rune) (rows [][]string) {
	const enough = 20
	for r := newCSVReader(bytes.NewReader(body), delimiter); len(rows) < enough; {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		rows = append(rows, row)
	}
	return rows
}

// unnamedLength finds the column whose cells can only be the lengths of the
// addresses beside them, or returns -1.
func unnamedLength(header []string, rows [][]string, addresses int) int {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row []string) bool { return !isAddr(cell(row, addresses)) })
	for i, name := range header {
		isOther := func(row []string) bool {
			length := cell(row, i)
			if isLength(length) && (lengthPart.MatchString(name) || length[0] == '/' || strings.HasPrefix(length, "255.")) {
				return false
			}
			// A mere number may be a metric. It passes if it leaves a network's address whole.
			p, err := parsePrefix(cell(row, addresses) + "/" + length)
			return err != nil || !isNumber(length) || p != p.Masked()
		}
		if i != addresses && !slices.ContainsFunc(rows, isOther) {
			return i
		}
	}
	return -1
}
