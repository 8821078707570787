package kexec

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const ownRelease = "6.1.0-9-amd64"

// bootDir holds files whose contents differ.
func bootDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name := range strings.FieldsSeq(`
		vmlinuz-6.1.0-9-amd64 initrd.img-6.1.0-9-amd64 vmlinuz-6.1.0-10-amd64
		vmlinuz-6.12.9-amd64 vmlinuz-6.12.10-amd64 vmlinuz-6.12.10-rt-amd64 initramfs-6.12.10-amd64.img
		vmlinuz-6.12.11.old bzImage`) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func mustPrepare(t *testing.T, w Target, running Boot, dir string) Plan {
	t.Helper()
	plan, err := prepare(w, running, dir)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestCommandLines(t *testing.T) {
	dir := bootDir(t)
	const record = "fwdbench.own=" + ownRelease + " panic=10"
	for _, c := range []struct {
		own    string
		target Target
		want   string // without the image's word; empty if no reboot is needed
	}{
		{"ro", Target{}, ""},
		{"ro", Target{"6.1", "default"}, ""},
		{"ro mitigations=off", Target{"", "mitigations=off"}, ""},
		{"ro -- nopti", Target{"", "default"}, ""},
		{"", Target{"", "nopti"}, record + " nopti"},
		{"ro", Target{"", "mitigations=off"}, "ro " + record + " mitigations=off"},
		{"nopti ro spectre-v2=off", Target{"", "default"}, "fwdbench.was=nopti ro fwdbench.was=spectre-v2:off " + record},
		{"mds=off ro", Target{"6.12", ""}, "fwdbench.was=mds:off ro " + record + " mds=off"},
		{`x="a  nopti -- b" "pti=off" -- single`, Target{"", "mds=off"},
			`x="a  nopti -- b" fwdbench.was="pti:off" ` + record + " mds=off -- single"},
	} {
		own := Boot{Release: ownRelease, Cmdline: c.own}
		plan := mustPrepare(t, c.target, own, dir)
		got := regexp.MustCompile(" "+imageWord+`\w+`).ReplaceAllString(plan.Cmdline, "")
		if got != c.want || plan.Needed != (c.want != "") {
			t.Errorf("%v from %q:\n got %q\nwant %q", c.target, c.own, got, c.want)
		}
		if back := (Boot{Release: plan.Kernel.Release, Cmdline: plan.Cmdline}).Own(); plan.Needed && back != own {
			t.Errorf("%q leads back to %+v", plan.Cmdline, back)
		}
	}
}

func TestAnyTourEndsInTheOwnBoot(t *testing.T) {
	dir := bootDir(t)
	own := Boot{Release: ownRelease, Cmdline: "root=/dev/sda1 retbleed=off panic=0 -- 3"}
	running := own
	for _, w := range []Target{{"6.12", "default"}, {"6.12.9", "default"}, {dir + "/bzImage", "nopti"}, {"", "nopti"}, {}} {
		plan := mustPrepare(t, w, running, dir)
		if !plan.Needed || plan.Reached(running) {
			t.Fatalf("%v is taken for %+v", w, running)
		}
		if direct := mustPrepare(t, w, own, dir); direct.Needed && (direct.Cmdline != plan.Cmdline || plan.Reached(own)) {
			t.Errorf("%v gives %q, but from the own boot %q", w, plan.Cmdline, direct.Cmdline)
		}
		running = Boot{Release: plan.Kernel.Release, Cmdline: plan.Cmdline}
		if !plan.Reached(running) || mustPrepare(t, w, running, dir).Needed {
			t.Errorf("%+v is not taken for %v", running, w)
		}
	}
	if running != own {
		t.Errorf("ended in %+v", running)
	}
}

func TestFindKernel(t *testing.T) {
	dir := bootDir(t)
	for name, want := range map[string]Kernel{
		"6.1":              {dir + "/vmlinuz-6.1.0-10-amd64", "", "6.1.0-10-amd64"},
		ownRelease:         {dir + "/vmlinuz-" + ownRelease, dir + "/initrd.img-" + ownRelease, ownRelease},
		"6.12":             {dir + "/vmlinuz-6.12.10-amd64", dir + "/initramfs-6.12.10-amd64.img", "6.12.10-amd64"},
		"6.12.10-rt-amd64": {dir + "/vmlinuz-6.12.10-rt-amd64", "", "6.12.10-rt-amd64"},
		dir + "/bzImage":   {dir + "/bzImage", "", ""},
	} {
		if got, err := findKernel(dir, name); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestMissingKernelsAreUnsupported(t *testing.T) {
	dir := bootDir(t)
	for _, c := range []struct{ running, kernel, want string }{
		{ownRelease, "7.3", "Linux 7.3 is not installed"},
		{ownRelease, "6.12.1", "6.12.10-amd64, "},
		{ownRelease, dir, "not the full path of a kernel image"},
		{ownRelease, "./bzImage", "not the full path of a kernel image"},
		{"6.1.0", "6.12", "cannot bring the host back"},
	} {
		_, err := prepare(Target{Kernel: c.kernel}, Boot{Release: c.running}, dir)
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s from %s: %v", c.kernel, c.running, err)
		}
	}
}
