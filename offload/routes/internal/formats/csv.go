package formats

import (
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
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := layout.addRow(row, out); err != nil {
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
	case plainName(strings.Join(row, "")) == "", plainName(destination) == l.header[l.prefix]:
		return nil // an empty row, a rule, or the header again
	case slices.ContainsFunc(row, hasLength), destination != "" && slices.ContainsFunc(row, isAddr):
		return fmt.Errorf("column %d holds %.60q, not a prefix: correct or remove the row", l.prefix+1, destination)
	}
	out.note(rowSkipped)
	return nil
}
