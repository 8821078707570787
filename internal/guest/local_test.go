package guest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
)

// fakeBzImage has a header, a release and a payload in no known compression.
func fakeBzImage(release string) []byte {
	image := make([]byte, 1024, 2048)
	copy(image[0x202:], "HdrS")
	copy(image[0x300:], release+" (builder@host) #1")
	image[0x1f1], image[0x20f], image[0x248], image[0x24c] = 1, 1, 2, 10
	return append(image, "..kernelSIZE.."...)
}

func writeFiles(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, data := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(data), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func mustPrepare(t *testing.T, opts Options) *Image {
	t.Helper()
	testenv.NeedPrograms(t, xz.name, qemu.name)
	img, err := Prepare(t.Context(), kmod.Source(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func TestBzImagePayload(t *testing.T) {
	image := fakeBzImage("6.6.0")
	if got, err := bzImagePayload(image); string(got) != "kernel" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range [][]byte{nil, image[:1030], make([]byte, 2048)} {
		if _, err := bzImagePayload(bad); err == nil {
			t.Errorf("%d bad bytes passed", len(bad))
		}
	}
}

func TestPrepareRefusesWhatIsNoKernel(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"text": "hello", "nameless": string(fakeBzImage("../x"))})
	for kernel, want := range map[string]string{
		"4.19":            "too old",
		"latest":          "not a series",
		dir:               "no kernel has been built",
		dir + "/text":     "not a bzImage",
		dir + "/nameless": "does not name its release",
		"/proc/self/exe":  "CONFIG_PVH",
	} {
		wantUnavailable(t, Options{Kernel: kernel, CacheDir: dir}, want)
	}
}

// TestPrepareLocal gives each form a kernel that has veth and neither rocker nor module support.
func TestPrepareLocal(t *testing.T) {
	for form, c := range map[string]struct{ path, kernel, builtIn string }{
		"tree":      {".", "arch/x86/boot/bzImage", "modules.builtin"},
		"installed": {"boot/vmlinuz", "boot/vmlinuz", "lib/modules/6.6.0-mine+/modules.builtin"},
	} {
		t.Run(form, func(t *testing.T) {
			root, kernel := t.TempDir(), string(fakeBzImage("6.6.0-mine+"))
			writeFiles(t, root, map[string]string{c.kernel: kernel, c.builtIn: "kernel/drivers/net/veth.ko\n"})
			opts := Options{Kernel: filepath.Join(root, c.path), CacheDir: t.TempDir()}

			img := mustPrepare(t, opts)
			if ko, err := img.LookupModule(); img.Release != "6.6.0-mine+" || img.Lacks["veth"] != "" || ko != nil || err != nil {
				t.Errorf("got %+v with %d bytes of module, %v", img, len(ko), err)
			}
			_, err := Boot(t.Context(), Machine{Image: img, Taps: []string{"t0"}}, nil)
			if !errors.Is(err, errs.ErrInput) || !strings.Contains(err.Error(), "no rocker driver") {
				t.Errorf("booting with rocker: got %v", err)
			}
			if again := mustPrepare(t, opts); again.Dir != img.Dir {
				t.Errorf("the same kernel is in %s and in %s", img.Dir, again.Dir)
			}
			writeFiles(t, root, map[string]string{c.kernel: kernel + "rebuilt"})
			if rebuilt := mustPrepare(t, opts); rebuilt.Dir == img.Dir {
				t.Error("a rebuilt kernel got the old image")
			}
		})
	}
}

// TestBareKernel boots Debian's 6.12 without its modules: virtio's console is built in, its NIC is not.
func TestBareKernel(t *testing.T) {
	t.Parallel()
	debian := prepared(t, "6.12")
	testenv.Isolate(t, func(t *testing.T) {
		img := mustPrepare(t, Options{Kernel: filepath.Join(debian.Dir, kernelFile), CacheDir: t.TempDir()})
		if ko, err := img.LookupModule(); img.Release != debian.Release || ko != nil || err != nil {
			t.Errorf("got %s with %d bytes of module, %v", img.Release, len(ko), err)
		}
		m := Machine{Image: img, Init: "/proc/self/exe", InitName: servingInit, Device: Virtio, Taps: []string{"t0"}}
		_, err := Boot(t.Context(), m, start)
		if !errors.Is(err, errs.ErrInput) || !strings.Contains(err.Error(), "drives 0 of 1 virtio ports") {
			t.Errorf("got %v, want word of the missing driver", err)
		}
		wantNothingLeft(t)
	})
}
