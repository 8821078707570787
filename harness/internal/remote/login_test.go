package remote

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// addUser lets "lab" log in, by mounts that only the test sees.
func addUser(t *testing.T, shell, sudoers string) {
	t.Helper()
	testenv.NeedPrograms(t, shell, "sudo")
	testenv.Shell(t, fmt.Sprintf(`
		cd %[1]q
		{ cat /etc/passwd; echo "lab:x:54321:54321::/:$(command -v %[2]s)"; } >passwd
		echo 'lab:*:20000::::::' >shadow
		printf 'Defaults !fqdn, !syslog\n%[3]s\n' >sudoers
		for file in *; do mount --bind $file /etc/$file; done`, t.TempDir(), shell, sudoers))
}

func wantDialError(t *testing.T, host string, wants ...string) {
	t.Helper()
	_, err := Dial(t.Context(), host)
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSudoUnderNoisyLoginShells(t *testing.T) {
	for shell, startup := range map[string]string{"bash": ".bashrc", "tcsh": ".cshrc"} {
		t.Run(shell, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				addUser(t, shell, "lab ALL=(ALL) NOPASSWD: ALL")
				host := farHost(t)
				noise := fmt.Sprintf("echo Welcome\ntouch %s/greeted\nprintf 'no newline'\n", host.Home)
				if err := os.WriteFile(filepath.Join(host.Home, startup), []byte(noise), 0o644); err != nil {
					t.Fatal(err)
				}
				wantUndone(t, raisePort(t, "lab@"+address))
				wantEmpty(t, host.Temp)
				if _, err := os.Stat(filepath.Join(host.Home, "greeted")); err != nil {
					t.Errorf("the shell made no noise: %v", err)
				}
			})
		})
	}
}

func TestSudoThatWantsAPassword(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		addUser(t, "sh", "lab ALL=(ALL) ALL")
		host := farHost(t)
		wantDialError(t, "lab@"+address, "sudo wants a password of lab", "NOPASSWD")
		wantEmpty(t, host.Temp)
	})
}

func TestRefusedLoginQuotesSSH(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		farHost(t)
		wantDialError(t, "stranger@"+address, "Permission denied")
	})
}

func TestTemporaryDirectoryThatRunsNothing(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		host := farHost(t)
		// The server's mounts are its own.
		testenv.Shell(t, `nsenter --mount --target "$(ip netns pids far)" sh -ec '
			mount -t tmpfs -o noexec tmpfs `+host.Temp+`
			mount -t tmpfs -o noexec tmpfs /var/tmp'`)
		wantUndone(t, raisePort(t, address))
		wantEmpty(t, host.Home)
	})
}

// pretend puts a script in the place of a program, for the sessions of a host.
func pretend(t *testing.T, host testenv.SSHHost, program, script string) {
	t.Helper()
	testenv.Shell(t, fmt.Sprintf(`
		cd %s
		printf '#!/bin/sh\n%%s\n' '%s' >%s
		chmod +x %[3]s
		echo 'PATH=$HOME:$PATH' >.bashrc`, host.Home, script, program))
}

func TestOtherArchitectureNeedsItsBuild(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		platform, arch := "Linux aarch64", "arm64"
		if runtime.GOARCH == arch {
			platform, arch = "Linux x86_64", "amd64"
		}
		host := farHost(t)
		pretend(t, host, "uname", "echo "+platform)
		wantDialError(t, address, "CGO_ENABLED=0 GOARCH="+arch+" go build -o ", "/fwdbench-"+arch+" .")
		wantEmpty(t, host.Temp)
	})
}

func TestShortCopyIsNotRun(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		host := farHost(t)
		pretend(t, host, "head", "/usr/bin/head -c 1000")
		wantDialError(t, address, "could not be copied")
		wantEmpty(t, host.Temp)
	})
}

// The same configuration forwards all three to a plain ssh.
func TestNothingIsForwardedToAHost(t *testing.T) {
	testenv.NeedPrograms(t, "ssh-agent", "ss")
	testenv.Isolate(t, func(t *testing.T) {
		host, socket := farHost(t), filepath.Join(t.TempDir(), "agent")
		keyAgent := exec.CommandContext(t.Context(), "ssh-agent", "-D", "-a", socket)
		if err := keyAgent.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = keyAgent.Wait() }) // it is killed
		t.Setenv("DISPLAY", ":77")
		testenv.Shell(t, fmt.Sprintf(`
			ip -n far link set lo up
			for try in $(seq 100); do test -S %[1]s || sleep 0.1; done
			sed -i 's|IdentityAgent none|IdentityAgent %[1]s|' "$FWDBENCH_SSH_CONFIG"
			printf '%%s\n' 'ForwardAgent yes' 'ForwardX11 yes' 'ForwardX11Trusted yes' 'RemoteForward 7777 127.0.0.1:7777' 'LogLevel DEBUG1' >>"$FWDBENCH_SSH_CONFIG"
			echo '{ env; ss -ltn; } >$HOME/seen' >%[2]s/.bashrc`, socket, host.Home))

		// This server has no X11, so there it is the client that tells of the request.
		forwarded := func(args ...string) (found []string) {
			said, err := exec.Command("ssh", args...).CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, said)
			}
			seen := string(said) + testenv.Shell(t, "cat "+host.Home+"/seen")
			for _, sign := range []string{"SSH_AUTH_SOCK=", "Requesting X11 forwarding", "127.0.0.1:7777 "} {
				if strings.Contains(seen, sign) {
					found = append(found, sign)
				}
			}
			return found
		}
		if found := forwarded(sshArgs(address)...); found != nil {
			t.Errorf("the host got %q", found)
		}
		if found := forwarded("-F", os.Getenv(configVariable), address, "true"); len(found) != 3 {
			t.Errorf("a plain ssh forwards only %q", found)
		}
	})
}
