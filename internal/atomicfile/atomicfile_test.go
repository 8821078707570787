package atomicfile_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/atomicfile"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

func wantOutput(t *testing.T, script, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(testenv.Shell(t, script)), " "); got != want {
		t.Errorf("%s: %q, want %q", script, got, want)
	}
}

func write(t *testing.T, path string) {
	t.Helper()
	if err := atomicfile.Write(path, []byte("new\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestFullDiskLeavesWhatWasThere(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		dir, fill := testenv.SmallDisk(t)
		t.Chdir(dir)
		testenv.Shell(t, "echo old >file; ln -s file link")
		fill()
		for _, name := range []string{"file", "link", "absent"} {
			err := atomicfile.Write(name, make([]byte, 1<<20), 0o644)
			if !errors.Is(err, unix.ENOSPC) || err.Error() != "write "+name+": no space left on device" {
				t.Errorf("%s: %v", name, err)
			}
		}
		wantOutput(t, "cat file; ls -A", "old file filler link")
	})
}

func TestLinksAreFollowedAndStay(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Shell(t, `mkdir -p a/b; echo old >a/file; ln -s a/b dir
		ln -s dir/../file first; ln -s "$PWD/first" second; ln -s ../absent a/b/dangling; ln -s loop loop`)
	write(t, "second")
	write(t, "dir/dangling")
	wantOutput(t, "cat a/file a/absent; find . -type l | sort", "new new ./a/b/dangling ./dir ./first ./loop ./second")
	if err := atomicfile.Write("loop", nil, 0o600); !errors.Is(err, unix.ELOOP) {
		t.Errorf("a link to itself: %v", err)
	}
}

func TestModeAndOwnerStay(t *testing.T) {
	testenv.NeedRoot(t)
	t.Chdir(t.TempDir())
	testenv.Shell(t, "echo old >file; chmod 664 file; chown 1234:5678 file")
	write(t, "file")
	write(t, "absent")
	wantOutput(t, "cat file; stat -c '%a %u:%g' file absent", "new 664 1234:5678 600 0:0")
}

func TestFIFOIsWrittenTo(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Shell(t, "mkfifo fifo")
	reader, err := os.OpenFile("fifo", os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	write(t, "fifo")
	var got string
	if _, err := fmt.Fscan(reader, &got); got != "new" {
		t.Errorf("read %q, %v", got, err)
	}
	wantOutput(t, "find . -type p", "./fifo")
}

// So it is with "--out /dev/stdout >>log".
func TestOpenFileIsAppendedTo(t *testing.T) {
	t.Chdir(t.TempDir())
	log, err := os.OpenFile("log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	testenv.Shell(t, fmt.Sprintf("ln -s /proc/self/fd/%d stdout", log.Fd()))
	fmt.Fprintln(log, "before")
	write(t, "stdout")
	fmt.Fprintln(log, "after")
	wantOutput(t, "cat log", "before new after")
}

func TestPrivateFileReplacesALink(t *testing.T) {
	testenv.NeedRoot(t)
	t.Chdir(t.TempDir())
	testenv.Shell(t, "echo old >other; ln -s other file")
	if err := atomicfile.WritePrivate("file", []byte("new\n"), atomicfile.Owner{UID: 1234, GID: 5678}); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, "cat other file; stat -c '%a %u:%g' file", "old new 600 1234:5678")
}
