package netconf

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A note is a step that only says that it was undone.
type note struct{ Text string }

type (
	bootNote    struct{ note }
	lastingNote struct{ note }
)

var undoneNotes []string

func (n note) Undo() error {
	if n.Text == "stuck" {
		return errors.New("it is stuck")
	}
	undoneNotes = append(undoneNotes, n.Text)
	return nil
}

func init() {
	Register[note]("note", Namespace)
	Register[bootNote]("boot note", Boot)
	Register[lastingNote]("lasting note", Lasting)
}

func freshState(t *testing.T) {
	t.Setenv("FWDBENCH_STATE", filepath.Join(t.TempDir(), "state"))
	undoneNotes = nil
}

func journalled(t *testing.T, steps ...Step) *Editor {
	t.Helper()
	e := new(Editor)
	if err := errors.Join(e.OpenJournal(), e.Record(steps...)); err != nil {
		t.Fatal(err)
	}
	return e
}

// die does to the journal what the death of its owner would, and edits what is left.
func die(t *testing.T, e *Editor, edit func(string) string) {
	t.Helper()
	path := e.journal.file.Name()
	text, err := os.ReadFile(path)
	if err := errors.Join(err, e.journal.file.Close(), os.WriteFile(path, []byte(edit(string(text))), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func wantRecovery(t *testing.T, want Recovery, notes ...string) {
	t.Helper()
	undoneNotes = nil
	if got, err := Recover(); err != nil || got != want || !slices.Equal(undoneNotes, notes) {
		t.Errorf("recovered %+v, %q, %v; want %+v, %q", got, undoneNotes, err, want, notes)
	}
}

func TestRecoverUndoesTheDeadBackwardsAndOnce(t *testing.T) {
	freshState(t)
	wantRecovery(t, Recovery{})
	first, second := journalled(t, note{"a"}, note{"b"}), journalled(t, note{"c"}, note{"torn"})
	live := journalled(t, note{"live"})
	die(t, first, strings.Clone)
	die(t, second, func(text string) string { return text[:len(text)-5] })

	wantRecovery(t, Recovery{Undone: 2, Live: 1}, "c", "b", "a")
	wantRecovery(t, Recovery{Live: 1})
	if err := live.Undo(); err != nil || !slices.Equal(undoneNotes, []string{"live"}) {
		t.Errorf("the owner undid %q, %v", undoneNotes, err)
	}
	wantRecovery(t, Recovery{})
}

func TestRecoverKeepsToItsBootAndNamespace(t *testing.T) {
	freshState(t)
	die(t, journalled(t, note{"void"}, bootNote{note{"void too"}}, lastingNote{note{"lasting"}}), strings.NewReplacer(`"boot":"`, `"boot":"earlier-`).Replace)
	die(t, journalled(t, note{"foreign"}), strings.NewReplacer(`"netns":`, `"netns":1`).Replace)
	wantRecovery(t, Recovery{Undone: 1, Elsewhere: 1}, "lasting")
}

func TestRecoverKnowsANamespaceThatOnlyHasTheInode(t *testing.T) {
	if here, err := Here(); err != nil || here.Cookie == 0 {
		t.Skip("this kernel has no cookies for namespaces:", err)
	}
	freshState(t)
	die(t, journalled(t, note{"void"}, bootNote{note{"machine"}}), strings.NewReplacer(`"cookie":`, `"cookie":1`).Replace)
	wantRecovery(t, Recovery{Undone: 1}, "machine")
}

func TestJournalThatCannotBeUndoneIsKept(t *testing.T) {
	freshState(t)
	stuck := journalled(t, note{"a"}, note{"stuck"})
	path := stuck.journal.file.Name()
	if err := stuck.Undo(); err == nil || !slices.Equal(undoneNotes, []string{"a"}) {
		t.Errorf("undid %q, %v", undoneNotes, err)
	}
	die(t, journalled(t, note{"b"}), strings.NewReplacer(`"note"`, `"novel"`).Replace)

	_, err := Recover()
	for _, want := range []string{"it is stuck", "remove " + path, `:1: this version of fwdbench knows no step "novel"`} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q is missing from: %v", want, err)
		}
	}
}

func TestNoChangeWithoutItsStepOnDisk(t *testing.T) {
	freshState(t)
	e := journalled(t)
	die(t, e, strings.Clone)
	if err := e.Record(note{"a"}); err == nil || len(e.log) != 0 {
		t.Errorf("recorded %v, %v", e.log, err)
	}
}

func TestLockPortsTakesAllOrNone(t *testing.T) {
	freshState(t)
	first, err := LockPorts("p0", "p1")
	if err != nil {
		t.Fatal(err)
	}
	_, err = LockPorts("p2", "p1")
	if want := fmt.Sprintf("port p1 is in use by another run of fwdbench (process %d)", os.Getpid()); !errors.Is(err, ErrPortInUse) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	second, err := LockPorts("p2", "p1")
	if err != nil {
		t.Fatal(err)
	}
	second.Close()
}
