package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// SSHD is the server's path. It is not on an ordinary user's PATH.
const SSHD = "/usr/sbin/sshd"

// An SSHHost is a server that a test has started. Its sessions share the test's
// files, except that /run is their own.
type SSHHost struct {
	Home  string // $HOME of its sessions
	Temp  string // their $TMPDIR
	State string // their $FWDBENCH_STATE
}

// SSHServer starts an sshd on an address of a namespace that the test has made
// with "ip netns add", inside [Isolate]. It points $FWDBENCH_SSH_CONFIG at a
// file by which that address, and those of earlier servers, log in as root.
func SSHServer(t *testing.T, netns, address string) SSHHost {
	t.Helper()
	dir := SSHKeys(t, address)
	host := SSHHost{Home: openDir(t), Temp: openDir(t), State: openDir(t)}
	log := filepath.Join(dir, "log")

	// The directory that sshd insists on is made where the machine does not see it.
	cmd := exec.CommandContext(t.Context(), "ip", "netns", "exec", netns, "sh", "-ec", `
		mount -t tmpfs -o mode=755 tmpfs /run
		mkdir /run/sshd
		cp host_key authorized_keys /run/sshd
		exec "$@"`, "sh",
		SSHD, "-D", "-e", "-f", filepath.Join(dir, "sshd_config"),
		"-o", fmt.Sprintf("SetEnv HOME=%s TMPDIR=%s FWDBENCH_STATE=%s", host.Home, host.Temp, host.State))
	output, err := os.Create(log)
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd.Dir, cmd.Stderr = dir, output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()

	for {
		select {
		case err := <-ended:
			t.Fatalf("sshd: %v\n%s", err, Shell(t, "cat "+log))
		case <-time.After(10 * time.Millisecond):
		}
		if said, _ := os.ReadFile(log); strings.Contains(string(said), "Server listening") {
			return host
		}
	}
}

// sshConfig grows by a host with each server. An isolated process runs one test.
var sshConfig string

// SSHKeys is the part of [SSHServer] that a server in a guest needs too. It
// returns a directory with an sshd_config, and the host_key and authorized_keys
// that this expects in /run/sshd.
func SSHKeys(t *testing.T, address string) (dir string) {
	t.Helper()
	if os.Getenv(isolatedTest) == "" {
		t.Fatal("an ssh server belongs inside Isolate")
	}
	NeedPrograms(t, "ssh", "ssh-keygen", SSHD)
	dir = openDir(t)
	sshConfig += fmt.Sprintf(`
Host %[1]s
	User root
	IdentityFile %[2]s/user_key
	IdentityAgent none
	UserKnownHostsFile %[2]s/known_hosts
	BatchMode yes
`, address, dir)
	Shell(t, fmt.Sprintf(`
		cd %[2]s
		ssh-keygen -q -t ed25519 -N '' -f host_key
		ssh-keygen -q -t ed25519 -N '' -f user_key
		cp user_key.pub authorized_keys
		echo "%[1]s $(cat host_key.pub)" >known_hosts
		echo '%[3]s' >ssh_config
		echo '
			ListenAddress %[1]s
			HostKey /run/sshd/host_key
			AuthorizedKeysFile /run/sshd/authorized_keys
			AuthenticationMethods publickey
			PermitUserRC no
			PidFile none' >sshd_config`, address, dir, sshConfig))
	t.Setenv("FWDBENCH_SSH_CONFIG", filepath.Join(dir, "ssh_config"))
	return dir
}

// openDir returns a temporary directory that every user can write in, and whose
// name needs no quotes.
func openDir(t *testing.T) string {
	t.Helper()
	dir := strings.TrimSpace(Shell(t, `dir=$(mktemp -d); chmod 1777 "$dir"; echo "$dir"`))
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
