package cli

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// routesCLI runs "fwdbench routes" in the test's network namespace.
type routesCLI struct {
	t      *testing.T
	binary string
}

// run checks the exit status and returns what was printed.
func (c routesCLI) run(wantStatus int, stdin, args string) (stdout, stderr string) {
	c.t.Helper()
	var out, diagnostics strings.Builder
	cmd := exec.CommandContext(c.t.Context(), c.binary, strings.Fields("routes "+args)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &diagnostics
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantStatus {
		c.t.Fatalf("routes %s: %v, want exit status %d\n%s%s", args, err, wantStatus, &out, &diagnostics)
	}
	return out.String(), diagnostics.String()
}

func (c routesCLI) decode(into any, wantStatus int, stdin, args string) {
	c.t.Helper()
	out, _ := c.run(wantStatus, stdin, args+" --json")
	if err := json.Unmarshal([]byte(out), into); err != nil {
		c.t.Fatalf("routes %s: %v\n%s", args, err, out)
	}
}

func (c routesCLI) refuses(stdin, args, message string) {
	c.t.Helper()
	if out, diagnostics := c.run(exitBadInput, stdin, args); out != "" || !strings.Contains(diagnostics, message) {
		c.t.Errorf("routes %s printed %q and %q, want only %q", args, out, diagnostics, message)
	}
}

func TestRoutesStat(t *testing.T) {
	c := routesCLI{t, testenv.Binary(t)}
	const table = "10.0.0.1/8\n10.0.0.0/8\n11.0.0.0/8\n127.0.0.1\n2001:db8::/32\n"
	var got struct {
		IPv4     int    `json:"ipv4"`
		IPv6     int    `json:"ipv6"`
		Checksum string `json:"checksum"`
	}
	if c.decode(&got, 0, table, "stat -"); got.IPv4 != 3 || got.IPv6 != 1 {
		t.Errorf("got %+v, want 3 IPv4 routes and 1 IPv6 route", got)
	}
	want := `format    prefix list
routes    3 IPv4, 1 IPv6
merged    1 of 5 entries, which repeat a prefix
masked    1 of 5 entries, which had host bits set
left out  1 inside 127.0.0.0/8, loopback, such as 127.0.0.1/32
note      line 4: read an address without a length as a host route
checksum  ` + got.Checksum + `

IPv4    routes  share
/8           2  66.7%  #################################
/32          1  33.3%  #################

IPv6    routes  share
/32          1 100.0%  ##################################################
`
	text, _ := c.run(0, table, "stat -")
	if diff := cmp.Diff(want, text); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	c.refuses("10.0.0.0/33", "stat -", `standard input: line 1: "10.0.0.0/33" has a bad length`)
}

func TestRoutesGenerate(t *testing.T) {
	c := routesCLI{t, testenv.Binary(t)}
	var direct, viaText tableSummary
	list, _ := c.run(0, "", "generate synthetic:full-view:2k --seed 7")
	c.decode(&direct, 0, "", "stat synthetic:full-view:2k --seed 7")
	if c.decode(&viaText, 0, list, "stat -"); direct.Checksum != viaText.Checksum {
		t.Error("the printed table reads back as another")
	}
	var sample []string
	c.decode(&sample, 0, list, "generate - --family 6 --sample 3")
	if len(sample) != 3 || !strings.Contains(sample[0], "::/") || !strings.Contains(list, sample[0]) {
		t.Errorf("got the sample %q, want three of the table's IPv6 routes", sample)
	}
	c.refuses("", "generate --sample 0", "--sample 0: use 1 or more")
	c.refuses("", "generate --family 5", "--family 5: use 4 or 6")
	c.refuses("10.0.0.0/8", "generate - --family 6", "has no IPv6 routes")
}
