package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/errs"
)

// userNamespaceMark is in the environment of the copy that we start in one.
const userNamespaceMark = "FWDBENCH_USER_NAMESPACE"

// bedCapabilities are what it takes to build a bed and send frames in it.
var bedCapabilities = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW}

func privileged() bool {
	var sets [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) != nil {
		return false
	}
	for _, c := range bedCapabilities {
		if sets[0].Effective&(1<<c) == 0 {
			return false
		}
	}
	return true
}

func inUserNamespace() bool { return os.Getenv(userNamespaceMark) != "" }

// exitStatus ends the program in silence, as a child has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// rerunInUserNamespace runs this command again as the same user, with
// capabilities that hold only over the namespaces that it creates.
func rerunInUserNamespace(ctx context.Context) error {
	if inUserNamespace() {
		return needRoot(errors.New("a user namespace gives no rights here"))
	}
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Args, cmd.Env = os.Args, append(os.Environ(), userNamespaceMark+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: bedCapabilities,
		Pdeathsig:   unix.SIGKILL,
	}
	// The death signal follows the thread that forked.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	if err := cmd.Start(); err != nil {
		return needRoot(errors.New("this machine gives ordinary users no user namespaces"))
	}
	err := cmd.Wait()
	if cmd.ProcessState != nil && cmd.ProcessState.Exited() {
		return exitStatus(cmd.ProcessState.ExitCode())
	}
	return err
}

func needRoot(cause error) error {
	if os.Geteuid() == 0 {
		return errs.Inputf("%w, even as root; a container needs to be started with --privileged", cause)
	}
	return errs.Inputf("%w; run it as root:\n  %s", cause, sudoCommand(os.Args[1:]))
}

// neededRoot reports whether privilege is all that a trial lacked.
func neededRoot(t result.Trial) bool {
	return t.Status == result.Unsupported && strings.Contains(t.Reason, "root")
}

// inNewDirectory returns the arguments of this run, for another that must not find dir
// taken. Resuming would keep the trials that the lack of root has limited, so only
// a run that may have no other profile than the stored one is resumed again.
func inNewDirectory(cmd *cobra.Command, dir string) []string {
	args := slices.Clone(os.Args[1:])
	if resume, _ := cmd.Flags().GetBool("resume"); resume || !cmd.Flags().Changed("out") {
		return args
	}
	fresh := filepath.Clean(dir) + "-root"
	for n := 2; ; n++ {
		if _, err := os.Lstat(fresh); err != nil {
			break
		}
		fresh = fmt.Sprint(filepath.Clean(dir), "-root-", n)
	}
	for i, arg := range args {
		if arg == "--out="+dir {
			args[i] = "--out=" + fresh
		} else if arg == dir && i > 0 && args[i-1] == "--out" {
			args[i] = fresh
		}
	}
	return args
}

// sudoCommand names the binary by its path, since sudo has a PATH of its own.
func sudoCommand(args []string) string {
	self, err := os.Executable()
	if err != nil {
		self = os.Args[0]
	}
	command := "sudo " + shellQuote(self)
	for _, arg := range args {
		command += " " + shellQuote(arg)
	}
	return command
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellQuote(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	if !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl) {
		quoted := strconv.Quote(s) // whose escapes are those of $'...'
		return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
