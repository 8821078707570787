package formats

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

const maxJSONDepth = 100

var (
	errTooDeep = fmt.Errorf("nested more than %d deep, which is the limit", maxJSONDepth)

	jsonStart = regexp.MustCompile(`(?m)^[ \t]*(?:\{\s*["}]|\[\s*[\[{"\]])`)
	anyRoute  = regexp.MustCompile(`[\da-fA-F:][.:][\da-fA-F]*/\d|\d\.\d+\.\d+\.\d`)
)

// findJSON returns where JSON starts, if only a title or prompt comes before it.
func findJSON(head []byte) (start int, ok bool) {
	at := jsonStart.FindIndex(head)
	if at == nil || flushLeftSignature.Match(head[:at[0]]) || knownListing(head[:at[0]]) != nil {
		return 0, false
	}
	return at[0], true
}

// readAnyJSON reads JSON by the rule of the router that wrote it, or else by its keys.
func readAnyJSON(r *bufio.Reader, linesBefore int, out *sink) (format string, err error) {
	form := findRouterJSON(peek(r))
	if form == nil {
		return "JSON", readJSON(r, linesBefore, out, func(token json.Token, dec *json.Decoder) error {
			return jsonWalker{dec, out}.value(token, scope{}, nil)
		})
	}
	return form.name, readJSON(r, linesBefore, out, func(token json.Token, dec *json.Decoder) error {
		if other := formatOfValue(token, dec, r); other != "" && other != form.name {
			return errPasted(form.name, other)
		}
		out.enterVRF("")
		return form.newRule().walk(token, nil, dec, out)
	})
}

// formatOfValue looks ahead at the value that starts with token. One without routes has no format.
func formatOfValue(token json.Token, dec *json.Decoder, r *bufio.Reader) string {
	var head bytes.Buffer
	ahead := io.MultiReader(strings.NewReader(fmt.Sprint(token)), lookAhead(dec, r))
	var value json.RawMessage
	if json.NewDecoder(io.TeeReader(ahead, &head)).Decode(&value) != nil {
		value = head.Bytes() // it is longer than the head
	}
	if form := findRouterJSON(value); form != nil {
		return form.name
	}
	if prefixInText.Match(value) {
		return "JSON"
	}
	return ""
}

// lookAhead returns the head of what dec has not decoded yet, and consumes nothing.
func lookAhead(dec *json.Decoder, r *bufio.Reader) io.Reader {
	return io.MultiReader(dec.Buffered(), bytes.NewReader(peek(r)))
}

// textFollows reports whether what comes next is neither an object nor an array.
func textFollows(dec *json.Decoder) bool {
	var next [1]byte
	if !dec.More() {
		return false
	}
	_, err := dec.Buffered().Read(next[:])
	return err == nil && next[0] != '{' && next[0] != '['
}

// readJSON calls read with the first token of each value in r.
func readJSON(r *bufio.Reader, linesBefore int, out *sink, read func(json.Token, *json.Decoder) error) error {
	counted := &lineCounter{r: r, lines: linesBefore}
	dec := json.NewDecoder(counted)
	dec.UseNumber()
	out.position = func() string {
		unread, _ := io.ReadAll(dec.Buffered())
		return fmt.Sprint("line ", 1+counted.lines-bytes.Count(unread, []byte("\n")))
	}
	for sawText := false; ; {
		if !sawText && textFollows(dec) {
			sawText = true
			rest, _ := io.ReadAll(lookAhead(dec, r))
			if err := cmp.Or(checkPager(rest), checkNotPasted(rest)); err != nil {
				return fmt.Errorf("%s: %w", out.position(), err)
			}
		}
		token, err := dec.Token()
		if errors.Is(err, io.EOF) || err != nil && onlyPromptLeft(io.MultiReader(dec.Buffered(), r)) {
			return nil
		}
		if err == nil {
			err = read(token, dec)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the JSON is truncated: export the table again")
		}
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("%w: this is not valid JSON, so export the table again", err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", out.position(), err)
		}
	}
}

// checkNotPasted refuses the text after a JSON value if it lists routes.
func checkNotPasted(text []byte) error {
	if l := knownListing(text); l != nil {
		return errPasted("JSON", l.name)
	}
	if flushLeftSignature.Match(text) && text[0] != '"' {
		return errPasted("JSON", listFormat)
	}
	return nil
}

func onlyPromptLeft(r io.Reader) bool {
	const maxPrompt = 256
	rest, err := io.ReadAll(io.LimitReader(r, maxPrompt))
	return err == nil && len(rest) < maxPrompt && !anyRoute.Match(rest) && !bytes.Contains(rest, []byte(`"`))
}

type lineCounter struct {
	r     io.Reader
	lines int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.lines += bytes.Count(p[:n], []byte("\n"))
	return n, err
}
