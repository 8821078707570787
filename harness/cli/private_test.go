package cli_test

import (
	"encoding/base64"
	"html"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/harness/result"
)

// readable returns all that can be read in a report, the plots to be saved included.
func readable(page string) string {
	return html.UnescapeString(regexp.MustCompile(`base64,[^"]*`).ReplaceAllStringFunc(page, func(data string) string {
		svg, _ := base64.StdEncoding.DecodeString(html.UnescapeString(strings.TrimPrefix(data, "base64,")))
		return string(svg)
	}))
}

func TestReportTellsNothingOfTheLabAndRepeatsItsRun(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sh("ip link set r0 down; ip link set r0 name acme0")
		l.addHost("router", 1, "acme0", "r1")
		l.write("lab.yaml", `devices:
  - {label: acme-prototype, host: acme@10.9.1.4, ports: [p0, p1], tester_ports: [t0, t1]}
  - {label: dut, host: root@10.9.1.2, ports: [acme0, r1], tester_ports: [t0, t1]}
  - {label: down, host: "ssh://acme@10.9.1.2:2", ports: [p0, p1], tester_ports: [t0, t1]}`)
		l.sh("cd " + l.dir + "; mkdir acme acme-old; cp edge.txt acme; head -1 edge.txt >acme-old/edge.txt")
		l.run(1, labRun+" --only dut,down --set paths=kernel --set families=4 --out r --set tables=["+l.dir+"/acme/edge.txt,acme-old/edge.txt]")

		page := readable(l.read("r/report.html"))
		shared := map[string]string{"the report": page}
		for _, format := range []string{"json", "csv", "benchstat"} {
			shared[format], _ = l.run(0, "export r --redact --format "+format)
		}
		stored := l.read("r/run.json") + l.read("r/trials.jsonl")
		for _, private := range []string{"acme", "10.9.1.", "root@", l.dir} {
			l.wantText(stored, private)
			for what, text := range shared {
				if i := strings.Index(text, private); i >= 0 {
					l.Errorf("%s holds %s", what, text[max(0, i-80):min(len(text), i+80)])
				}
			}
		}
		l.wantText(page, "ssh, host machine-1", "an error (ssh, connection refused)")

		// The reader has the same tables, and one device.
		block := func(class string) string {
			return regexp.MustCompile(`(?s)<pre class="` + class + `">(.*?)</pre>`).FindStringSubmatch(page)[1]
		}
		l.sh("cd " + l.dir + "; mv acme dir-1; mv acme-old dir-2")
		l.write("profile.yaml", block("profile"))
		l.write("lab.yaml", strings.NewReplacer("ssh-1.invalid", "10.9.1.2", "port-1", "acme0", "port-2", "r1", "port-3", "t0", "port-4", "t1").Replace(block("lab")))
		l.run(0, "run profile.yaml --lab lab.yaml --only dut --out again")
		if diff := cmp.Diff(l.goodTrials("r"), l.goodTrials("again")); diff != "" {
			l.Error(diff)
		}
	})
}

// goodTrials counts them for each cell, which it knows by its routes and not by its name.
func (l *lab) goodTrials(dir string) map[result.Cell]int {
	run, err := result.Read(filepath.Join(l.dir, dir))
	if err != nil {
		l.Fatal(err)
	}
	checksums, cells, trials := map[string]string{}, map[string]result.Cell{}, map[result.Cell]int{}
	for _, table := range run.Tables {
		checksums[table.Name] = table.Checksum
	}
	for _, c := range run.Cells {
		name := c.Name
		c.Name, c.Boot, c.Table = "", 0, checksums[c.Table]
		cells[name] = c
	}
	for _, trial := range run.Trials {
		if trial.Status == result.OK {
			trials[cells[trial.Cell]]++
		}
	}
	if len(trials) == 0 {
		l.Fatalf("%s has no good trial", dir)
	}
	return trials
}
