package formats

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

func newCSVReader(r io.Reader, delimiter rune) *csv.Reader {
	c := csv.NewReader(r)
	c.Comma, c.LazyQuotes, c.FieldsPerRecord = delimiter, true, -1
	c.TrimLeadingSpace = delimiter != '\t'
	return c
}

// cell returns a cell without the padding and text markers of spreadsheets.
func cell(row []string, i int) string {
	text, _ := asDisplayed(word(row, i))
	text = strings.Trim(text, " \t\n'\"=")
	if addr, mask, ok := strings.Cut(text, " "); ok && isAddr(addr) {
		return addr + "/" + strings.TrimLeft(mask, " /")
	}
	return text
}

// readCSV reads the rows below a header, which ended on the given line.
func readCSV(r io.Reader, headerLine int, layout csvLayout, out *sink) error {
	rows := newCSVReader(r, layout.delimiter)
	rows.ReuseRecord = true
	out.position = func() string {
		line, _ := rows.FieldPos(0)
		return fmt.Sprint("line ", headerLine+line)
	}
	var pages pager
	for {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && pages.waiting:
			return fmt.Errorf("last line: %w", errPagerLeft)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		parsed := out.parsed
		if err = layout.addRow(row, out); out.parsed > parsed {
			pages = pager{}
		} else {
			err = cmp.Or(pages.follow(asDisplayed(strings.Join(row, string(layout.delimiter)))), err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", out.position(), err)
		}
	}
}

func (l csvLayout) addRow(row []string, out *sink) error {
	if slices.ContainsFunc(row, l.swallowsRoutes) {
		return errors.New("a quote is not closed, and takes in the rows below: quote the whole cell and double the quotes in it")
	}
	if strings.HasPrefix(row[0], "#") {
		if slices.ContainsFunc(row[1:], hasLength) {
			out.note("took a row that starts with # for a comment")
		}
		return nil
	}
	for i, name := range l.header {
		if i != l.prefix && i != l.twin && hasLength(word(row, i)) && !strings.ContainsAny(row[i], " \n") && !nextHopStart.MatchString(name) {
			out.note(strayPrefix)
		}
	}
	if l.vrf >= 0 {
		out.stayInVRF(cell(row, l.vrf), listDefaultVRFs...)
	}
	if twin := cell(row, l.twin); resemblesRoute(twin) {
		if err := out.addText(twin); err != nil || !resemblesRoute(cell(row, l.prefix)) {
			return err
		}
	}
	return l.addRoute(row, out)
}

// swallowsRoutes tells the rows after a stray quote from a remark of several lines.
func (l csvLayout) swallowsRoutes(cell string) bool {
	_, below, _ := strings.Cut(cell, "\n")
	return strings.ContainsRune(below, l.delimiter) && anyRoute.MatchString(below)
}

func (l csvLayout) addRoute(row []string, out *sink) error {
	destination := cell(row, l.prefix)
	switch {
	case isDefault(destination):
		return out.addDefault(firstAddr(row))
	case resemblesRoute(destination), isFragment(destination):
		destination = withLength(destination, cell(row, l.length))
		if isAddr(destination) && l.length >= 0 {
			return fmt.Errorf("%s has no length in column %d: fill it in", destination, l.length+1)
		}
		if isAddr(destination) {
			out.note(hostAssumed)
		}
		return out.addText(destination)
	case plainName(cell(row, 0)+strings.Join(row[1:], "")) == "", plainName(destination) == l.header[l.prefix]:
		return nil // an empty row, a pager's prompt, a rule, or the header again
	case slices.ContainsFunc(row, hasLength), destination != "" && slices.ContainsFunc(row, isAddr):
		return fmt.Errorf("column %d holds %.60q, not a prefix: correct or remove the row", l.prefix+1, destination)
	}
	out.note(rowSkipped)
	return nil
}

// csvLayout says where a delimited table has its routes.
type csvLayout struct {
	delimiter rune
	header    []string // as plain names
	prefix    int
	length    int // -1 without such a column
	twin      int // the other family's prefixes, as in "IPv4 prefix,IPv6 prefix"; likewise
	vrf       int // likewise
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
	vrf := slices.IndexFunc(header, func(name string) bool { return slices.Contains(vrfNames, name) })
	return csvLayout{delimiter, header, prefix, length, twin, vrf}, true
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
