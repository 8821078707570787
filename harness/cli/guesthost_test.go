package cli_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/internal/guest/guesttest"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

const (
	guestAddress = "192.0.2.2"
	guestLab     = "devices: [{label: guest, host: " + guestAddress + ", ports: [eth1, eth2], tester_ports: [t0, t1]}]"
	// Emulation on a busy machine fails the timer check.
	guestCmdline = "console=ttyS0 quiet no_timer_check"
)

// A guestHost is a machine with an sshd, that can be rebooted. QEMU is its boot
// loader: after a reset it starts the first of its kernels again.
type guestHost struct {
	*testing.T
	console string
}

// A guestBoot is what the guest printed as it came up.
type guestBoot struct{ Release, Cmdline string }

// prepareKernels comes before Isolate, since it may need the network.
func prepareKernels(t *testing.T, series ...string) (images []*guest.Image) {
	t.Helper()
	testenv.NeedGuest(t)
	testenv.NeedPrograms(t, "qemu-system-x86_64", "busybox", "ldd")
	for _, kernel := range series {
		image := guesttest.Prepare(t, kernel)
		images = append(images, image)
	}
	return images
}

// bootGuestHost cables the guest to the taps mgmt, t0 and t1.
func bootGuestHost(t *testing.T, images []*guest.Image, cmdline string) *guestHost {
	t.Helper()
	dir := t.TempDir()
	h := &guestHost{T: t, console: filepath.Join(dir, "console")}
	args := []string{
		"-accel", "tcg", "-machine", "q35", "-cpu", "qemu64", "-m", "768",
		"-nodefaults", "-no-user-config", "-display", "none", "-nic", "none", "-serial", "file:" + h.console,
		"-kernel", filepath.Join(images[0].Dir, "vmlinux"), "-initrd", hostInitramfs(t, dir, images), "-append", cmdline,
	}
	for _, tap := range []string{"mgmt", "t0", "t1"} {
		testenv.Shell(t, "ip tuntap add mode tap "+tap)
		args = append(args, "-netdev", fmt.Sprintf("tap,id=%s,ifname=%[1]s,script=no,downscript=no,vnet_hdr=off", tap),
			"-device", "virtio-net-pci,romfile=,netdev="+tap)
	}
	testenv.Shell(t, "ip address add 192.0.2.1/24 dev mgmt; ip link set mgmt up")

	qemu := exec.CommandContext(t.Context(), "qemu-system-x86_64", args...)
	qemu.Stderr = os.Stderr
	if err := qemu.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = qemu.Wait() // the context has killed it
		if t.Failed() {
			t.Logf("the guest's console:\n%s", h.printed())
		}
	})
	h.awaitSSHD()
	return h
}

func (h *guestHost) awaitSSHD() {
	h.Helper()
	h.await("sshd", func() bool {
		conn, err := net.DialTimeout("tcp", guestAddress+":22", time.Second)
		return err == nil && conn.Close() == nil
	})
}

func hostInitramfs(t *testing.T, dir string, images []*guest.Image) string {
	t.Helper()
	script := fmt.Sprintf(`
		mkdir %[1]q/root; cd %[1]q/root
		mkdir -p bin boot etc lib/modules run/sshd
		install %[2]q/harness/cli/testdata/host-init.sh init
		cp %[3]q/sshd_config %[3]q/host_key %[3]q/authorized_keys run/sshd
		cp "$(command -v busybox)" bin
		programs="%[4]s $(find /usr/lib/openssh -name 'sshd-*')"
		cp --parents $programs $(ldd bin/busybox $programs | grep -o '[[:space:]]/[^ ]*' | sort -u) .
	`, dir, testenv.Root(), testenv.SSHKeys(t, guestAddress), testenv.SSHD)
	for _, image := range images {
		script += fmt.Sprintf("cp %[1]q/bzImage boot/vmlinuz-%[2]s; cp -r %[1]q/modules lib/modules/%[2]s\n", image.Dir, image.Release)
	}
	testenv.Shell(t, script+"chmod -R go-w .; find . | busybox cpio -o -H newc >../initramfs")
	return filepath.Join(dir, "initramfs")
}

func (h *guestHost) printed() string {
	console, _ := os.ReadFile(h.console) // absent until QEMU has started
	return string(console)
}

// boots lists those that got as far as sshd, in order.
func (h *guestHost) boots() (boots []guestBoot) {
	for _, line := range regexp.MustCompile(`BOOTED (\S+) (.*)\r\n`).FindAllStringSubmatch(h.printed(), -1) {
		boots = append(boots, guestBoot{line[1], line[2]})
	}
	return boots
}

func (h *guestHost) await(what string, done func() bool) {
	h.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.Fatalf("gave up waiting for %s", what)
		}
	}
}
