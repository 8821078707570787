package guest

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func showFixture(name string) (debPackage, error) {
	stanza, ok := map[string]string{
		"linux-image-amd64":      "Version: 6.1.9-1\nDepends: linux-image-6.1.0-3-amd64 (= 6.1.9-1)\nDescription: one\n two\n\n",
		"linux-image-6.12-amd64": "Version: 6.12.5-1~deb12u1\nDepends: linux-image-6.12.5+deb12-amd64 (= 6.12.5-1~deb12u1)\n",
		"linux-headers-6.1.0-3-amd64": "Depends: linux-headers-6.1.0-3-common (= 6.1.9-1), linux-kbuild-6.1 (>= 6.1.9-1), " +
			"linux-compiler-gcc-12-x86\n",
		"linux-headers-6.12.5+deb12-amd64": "Depends: linux-base (>= 4.12~), linux-headers-6.12.5+deb12-common, " +
			"linux-image-6.12.5+deb12-amd64 | linux-image-6.12.5+deb12-amd64-unsigned, linux-kbuild-6.12.5+deb12, gcc-12\n",
	}[name]
	if !ok {
		return debPackage{}, errNoPackage
	}
	return parsePackage([]byte(stanza))
}

func TestResolveKernel(t *testing.T) {
	own := kernel{
		release: "6.1.0-3-amd64", version: "6.1.9-1", image: "linux-image-6.1.0-3-amd64", source: "linux-source-6.1",
		headers: []string{"linux-headers-6.1.0-3-amd64", "linux-headers-6.1.0-3-common", "linux-kbuild-6.1"},
	}
	other := kernel{
		release: "6.12.5+deb12-amd64", version: "6.12.5-1~deb12u1", image: "linux-image-6.12.5+deb12-amd64", source: "linux-source-6.12",
		headers: []string{"linux-headers-6.12.5+deb12-amd64", "linux-headers-6.12.5+deb12-common", "linux-kbuild-6.12.5+deb12"},
	}
	for series, want := range map[string]kernel{"": own, "6.1": own, "6.12": other} {
		got, err := resolveKernel(showFixture, series)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(kernel{})); err != nil || diff != "" {
			t.Errorf("series %q: %v (-want +got):\n%s", series, err, diff)
		}
	}
	_, err := resolveKernel(showFixture, "6.2")
	if !errors.As(err, new(*UnavailableError)) || !strings.Contains(err.Error(), "its own series is 6.1") {
		t.Errorf("series 6.2: got %v", err)
	}
}

func TestDebianSources(t *testing.T) {
	got := debianSources(`http://mirror.example/debian/ bookworm
http://mirror.example/debian/ bookworm
http://mirror.example/debian/ bookworm-backports
http://mirror.example/security/ oldstable-security
http://vendor.example/ bookworm-vendor
`, "bookworm")
	options := "deb [arch=amd64 target=Packages signed-by=" + keyring.name + "] "
	want := options + "http://mirror.example/debian/ bookworm main\n" +
		options + "http://mirror.example/security/ oldstable-security main\n"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("sources (-want +got):\n%s", diff)
	}
}
