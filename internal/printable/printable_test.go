package printable

import (
	"fmt"
	"strings"
	"testing"
)

func TestWriterEscapesControlsAlone(t *testing.T) {
	var got strings.Builder
	fmt.Fprint(Writer(&got), "a\x1b[2J\r\x7f\u009b\tµs ś\n")
	if want := `a\u001b[2J\u000d\u007f\u009b` + "\tµs ś\n"; got.String() != want {
		t.Errorf("got %q, want %q", &got, want)
	}
}

func TestBytesSurviveUTF8(t *testing.T) {
	const raw, escaped = "caf\xe9-é\ufffd\xff.txt", `caf\xe9-é` + "\ufffd" + `\xff.txt`
	if to, from := ToUTF8(raw), FromUTF8(escaped); to != escaped || from != raw {
		t.Errorf("got %q and %q", to, from)
	}
}
