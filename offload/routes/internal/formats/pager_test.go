package formats

import (
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

// pagers has what each leaves in a log before the first line of the next page.
var pagers = map[string]string{
	"IOS":                     " --More-- " + strings.Repeat("\b", 9) + strings.Repeat(" ", 8) + strings.Repeat("\b", 9),
	"IOS, without backspaces": " --More-- " + strings.Repeat(" ", 8),
	"NX-OS":                   "\x1b[7m--More--\x1b[m\r\x1b[K",
	"Huawei":                  "  ---- More ----\x1b[42D" + strings.Repeat(" ", 42) + "\x1b[42D",
	"Junos":                   "---(more 50%)---\r" + strings.Repeat(" ", 40) + "\r",
	"SR OS":                   "Press any key to continue (Q to quit)" + strings.Repeat(" ", 38),
	"SR OS MD-CLI":            "Press Q to quit, Enter to print next line or any other key to print next page.\r\x1b[K",
	"RouterOS":                "-- [Q quit|D dump|down]\r\x1b[K",
	"more":                    "\x1b[7m--More--(22%)\x1b[27m\r\x1b[K",
	"less":                    ":\x1b[K\r\x1b[K",
	"less, on its first page": "\x1b[7mroutes.txt\x1b[27m\x1b[K\r\x1b[K",
	"less -M":                 "lines 1-23/80 28%\n",
	"less, under systemd":     "\x1b[7mlines 1-23\x1b[27m\x1b[K\r\x1b[K",
}

// firstPages each hold one route, and are read in different ways.
var firstPages = []string{
	"r1#show ip route\nS 10.1.0.0/16 [1/0] via 192.0.2.2\n",
	"S 10.1.0.0/16 [1/0] via 192.0.2.2\n",
	"10.1.0.0/16 via 192.0.2.2 dev e0\n",
	"10.1.0.0/16\n",
	"site,prefix\nams,10.1.0.0/16\n",
	`{"prefix":"10.1.0.0/16"}` + "\n",
}

func TestAPagerLosesNoRoute(t *testing.T) {
	eachTextListing(func(name string, lines []string, want []netip.Prefix) {
		for pager, prompt := range pagers {
			for at := 2; at < len(lines); at++ {
				text := strings.Join(slices.Insert(slices.Clone(lines), at, prompt), "")
				if got, _, err := readAll(strings.NewReader(text)); err != nil || !slices.Equal(got, want) {
					t.Errorf("%s with the pager of %s: got %v, %v from %q", name, pager, got, err, text)
				}
			}
		}
	})
}

func TestAPagerLosesNoRowOfCSV(t *testing.T) {
	for pager, prompt := range pagers {
		if got, _, err := readAll(strings.NewReader("site,prefix\nams,10.1.0.0/16\n" + prompt + "fra,10.2.0.0/16\n")); err != nil || len(got) != 2 {
			t.Errorf("%s: got %v, %v", pager, got, err)
		}
	}
}

func TestAPagerThatWasLeftIsRefused(t *testing.T) {
	ends := []string{
		"", "\nr1#", "\n<pe1>", "r1#show clock\n", "\nr1#conf t\nEnter commands, 1 a line.\n", "\n[/]\nr1#", "\n\n{master:0}\nr1#",
		"\nlogout\n", "\nConnection to 192.0.2.1 closed.\n", "\nScript done on 2026-01-02 10:00:00+00:00\n",
		"\nReceived disconnect from 192.0.2.1 port 22:2: idle for 600 seconds\n", "\n=~=~=~= PuTTY log 2026.01.02 10:00:00 =~=~=~=\n",
		"\n*Jan  2 10:00:00.123: %LINK-3-UPDOWN: Interface Gi0/1, changed state to down\nr1#",
		"\nRP/0/RP0/CPU0:Jan  2 10:00:00 UTC: bgp[1044]: %ROUTING-BGP-3-MALFORM_UPDATE : for 10.9.0.0/16\nr1#",
		"\nMessage from syslogd@r1 at Jan  2 10:00:00 ...\n kernel: eth0 is down\n", "\n192.0.2.1#", "\nadmin@2001:db8::1> ",
		"Connection to 192.0.2.1 closed by remote host.\n", "r1#",
		"*Jan  2 10:00:00.123: RT: add 10.9.0.0/16 via 192.0.2.2\n", "\n  Configuration console time out, please press ENTER to log on\n",
		"\n[noc@r1 ~]$ tail -1 routes\n10.9.0.0/16\n", "\nnoc@mac ~ % ls -l\ntotal 48\n", "\nPress RETURN to get started.\n--------\n  Keep out\n",
		"\n--------\nSession stopped\n    - Press R to restart\n",
	}
	prompts := []string{" --More-- q\n", " --More-- ^C\n", "---(more)---[abort]\n", "--More--(45%)\n", ":\n"}
	for _, page := range firstPages {
		for _, prompt := range slices.AppendSeq(slices.Clip(prompts), maps.Values(pagers)) {
			for _, end := range ends {
				if strings.HasPrefix(page, "site") && (strings.Contains(end, "show") || strings.Contains(end, "RT:")) {
					continue // no router prints CSV
				}
				if _, _, err := readAll(strings.NewReader(page + prompt + end)); !errors.Is(err, errPagerLeft) {
					t.Errorf("%q: got the error %v", page+prompt+end, err)
				}
			}
		}
	}
}

// A pager waits without ending its line.
func TestAMessageOnThePromptsLineIsNoListing(t *testing.T) {
	for _, page := range firstPages {
		if _, _, err := readAll(strings.NewReader(page + " --More-- client_loop: send disconnect: Broken pipe\n")); !errors.Is(err, errPagerLeft) {
			t.Errorf("%q: got the error %v", page, err)
		}
	}
}

func TestAPagerThatSkippedIsRefused(t *testing.T) {
	for _, page := range firstPages {
		for _, skip := range []string{":\x1b[K\r\x1b[K...skipping...\n", " --More-- \n/Static\nfiltering...\n"} {
			if _, _, err := readAll(strings.NewReader(page + skip + page)); !errors.Is(err, errPagerSkipped) {
				t.Errorf("%q: got the error %v", page+skip, err)
			}
		}
	}
}

// The last page of Junos may hold no more than the blank line below a table.
func TestAPagerThatHasShownAllIsAccepted(t *testing.T) {
	for _, page := range append([]string{"r1#show ip route\n10.1.0.0/16\n"}, firstPages...) {
		for _, prompt := range []string{
			"---(more 90%)---\r    \r\n---(more 100%)---\r    \r", "--More--(END)\n", "(END)\n", "lines 1-2/2 (END)\n",
			"\x1b[7mroutes.txt (END)\x1b[27m\x1b[K\r\x1b[K",
		} {
			if got, _, err := readAll(strings.NewReader(page + prompt + "r1#")); err != nil || len(got) != 1 {
				t.Errorf("%q: got %v, %v", page+prompt, got, err)
			}
		}
	}
}

func TestALastPageNeedsNoRoute(t *testing.T) {
	const bgp = "r1#show ip bgp\n   Network          Next Hop     Metric LocPrf Weight Path\nV*  10.1.0.0/16      swp1              0             0 64500 i\n"
	for page, last := range map[string]string{
		"r1#show running-config\nip route 10.1.0.0 255.255.0.0 192.0.2.2\n": "!\nline vty 0 4\n login\nend\n\nr1#",
		"NN = [\n    10.1.0.0/16\n":                                         "];\n",
		"site,prefix\nams,10.1.0.0/16\n":                                    "(1 row)\n",
		bgp:                                                                 "V*>                  swp2              0             0 64500 i\n\nDisplayed  1 routes and 2 total paths\n",
	} {
		for pager, prompt := range pagers {
			if got, _, err := readAll(strings.NewReader(page + prompt + last)); err != nil || len(got) != 1 {
				t.Errorf("%q with the pager of %s: got %v, %v", last, pager, got, err)
			}
		}
	}
}
