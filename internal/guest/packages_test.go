package guest

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// testCatalog is shaped like the lists of Debian 12, and like 13's backports from 6.19 on.
func testCatalog(t *testing.T, keep func(debPackage) bool) catalog {
	t.Helper()
	stanzas, err := os.ReadFile("testdata/packages")
	if err != nil {
		t.Fatal(err)
	}
	c, err := parseCatalog(string(stanzas))
	if err != nil {
		t.Fatal(err)
	}
	listed := regexp.MustCompile(kernelPackages)
	return slices.DeleteFunc(c, func(p debPackage) bool { return !listed.MatchString(p.name) || !keep(p) })
}

func describe(k kernel) string {
	var names []string
	for _, p := range slices.Concat(k.image, k.headers, k.source) {
		names = append(names, strings.ReplaceAll(strings.TrimPrefix(p.name, "linux-"), k.release, "R"))
	}
	return fmt.Sprint(k.release, " ", k.version, " ", names, " ", k.tools())
}

func TestResolveKernel(t *testing.T) {
	all := testCatalog(t, func(debPackage) bool { return true })
	for series, want := range map[string]string{
		"6.1": "6.1.0-10-amd64 6.1.10-1 [image-R headers-R headers-6.1.0-10-common kbuild-6.1 source-6.1] " +
			"[binutils linux-compiler-gcc-12-x86 libelf1]",
		// A metapackage of its own, and no source of that version.
		"6.12": "6.12.5+deb12-amd64 6.12.5-1~deb12u1 [image-R headers-R] [binutils gcc-12]",
		// No metapackage, and headers without their kbuild.
		"6.19": "6.19.10+deb13-amd64 6.19.10-1~bpo13+1 [image-R] [binutils]",
		// The metapackage is behind the newest image.
		"7.3": "7.3.4+deb13-amd64 7.3.4-1~bpo13+1 [image-R base-R binary-R modules-R] [binutils]",
	} {
		k, err := resolveKernel(all, series)
		if diff := cmp.Diff(want, describe(k)); err != nil || diff != "" {
			t.Errorf("series %s: %v (-want +got):\n%s", series, err, diff)
		}
	}
	if _, err := resolveKernel(all, "6.2"); !errors.Is(err, errNoKernel) {
		t.Errorf("series 6.2: got %v", err)
	}

	debian12 := testCatalog(t, func(p debPackage) bool { return !strings.Contains(p.version.Revision, "bpo13") })
	if k, err := resolveKernel(debian12, ""); k.release != "6.1.0-10-amd64" {
		t.Errorf("the default: got %s, %v", k.release, err)
	}
	torn := testCatalog(t, func(p debPackage) bool { return !strings.HasPrefix(p.name, "linux-modules-") })
	if _, err := resolveKernel(torn, "7.3"); err == nil {
		t.Error("a kernel without its modules passed")
	}
}

func TestSources(t *testing.T) {
	own := parseSources(`http://mirror.example/debian/ bookworm
http://mirror.example/debian/ bookworm
http://mirror.example/debian/ bookworm-updates
http://mirror.example/debian/ bookworm-backports
http://mirror.example/security/ oldstable-security
http://vendor.example/ bookworm-vendor
`, "bookworm")
	if got, want := own.String(), "bookworm, bookworm-updates, oldstable-security"; got != want {
		t.Errorf("the host's are %s, want %s", got, want)
	}
	for series, want := range map[string]string{
		"5.10": "bullseye, bullseye-security",
		"6.9":  "bookworm, bookworm-backports, bookworm-security",
		"6.12": "trixie, trixie-security",
		"7.3":  "trixie, trixie-backports, trixie-security",
	} {
		if got := own.homeOf(series).String(); got != want {
			t.Errorf("%s is in %s, want %s", series, got, want)
		}
	}
	options := "deb [arch=amd64 target=Packages signed-by=" + keyring.name + "] "
	want := options + "http://mirror.example/debian/ bullseye main\n" +
		options + "http://mirror.example/security/ bullseye-security main\n"
	if diff := cmp.Diff(want, string(own.homeOf("5.10").list())); diff != "" {
		t.Errorf("sources.list (-want +got):\n%s", diff)
	}
}
