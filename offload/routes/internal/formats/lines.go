package formats

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

const maxLine = 1 << 20

// A lineParser reads the lines of one format. They are never blank.
type lineParser func(line string, out *sink) error

func readLines(r io.Reader, linesBefore int, parse lineParser, out *sink) error {
	number, pages := linesBefore, pager{}
	out.position = func() string { return fmt.Sprint("line ", number) }

	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, headSize), maxLine)
	for lines.Scan() {
		number++
		line, prompt := asDisplayed(lines.Text())
		if err := pages.follow(line, prompt); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		// A spreadsheet quotes whole lines, and pads them with empty cells.
		if line = strings.Trim(strings.TrimRight(line, ",;"), `"`); strings.TrimSpace(line) == "" {
			continue
		}
		if strings.Contains(line, "\x00") {
			return fmt.Errorf("line %d: binary data in a text file: export the table again", number)
		}
		if out.vrf.current == noVRF {
			out.progress() // a table of another family may be as large as any
		}
		parsed := out.parsed
		if err := parse(line, out); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if out.parsed > parsed {
			pages = pager{}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: longer than %d MiB, which is the limit: put each route on a line of its own", number+1, maxLine>>20)
	case err != nil:
		return err
	case pages.waiting:
		return fmt.Errorf("line %d: %w", number, errPagerLeft)
	}
	return nil
}
