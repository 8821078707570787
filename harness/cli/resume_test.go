package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

// wantWholeSmallRun checks for six rounds of each of small.yaml's twelve cells.
func (s *shell) wantWholeSmallRun(dir string) {
	s.Helper()
	if n := strings.Count(s.read(dir+"/trials.jsonl"), "\n"); n != 12*6 {
		s.Errorf("%d trials, want %d", n, 12*6)
	}
	for _, row := range s.export(dir) {
		if row.Status != result.OK || row.Rounds != 6 {
			s.Errorf("%s is %s after %d rounds: %s", row.Cell, row.Status, row.Rounds, row.Reason)
		}
	}
}

func (s *shell) preview(args string) (p harness.Preview) {
	s.Helper()
	out, _ := s.run(0, "run --dry-run --json "+args)
	if err := json.Unmarshal([]byte(out), &p); err != nil {
		s.Fatal(err)
	}
	return p
}

func TestResumeAfterATornLine(t *testing.T) {
	inShell(t, func(s *shell) {
		s.run(0, "run small.yaml --out r")
		lines := strings.SplitAfter(s.read("r/trials.jsonl"), "\n")
		kept := strings.Join(lines[:10], "")
		s.write("r/trials.jsonl", kept+lines[10][:40])

		if p := s.preview("--resume --out r"); p.Trials != 12*6-10 {
			s.Errorf("%d trials are left to do, want %d", p.Trials, 12*6-10)
		}
		for args, want := range map[string]string{
			"small.yaml --set rounds=5":                 "rounds was 6 and is now 5",
			"small.yaml --table synthetic:default-rout": "synthetic:default-rout",
			"small.yaml --set tables=edge.txt":          "tables was",
		} {
			_, message := s.run(2, "run --resume --out r "+args)
			s.wantText(message, want)
		}
		table := s.read("edge.txt")
		s.write("edge.txt", table+"11.0.0.0/8\n")
		_, message := s.run(2, "run --resume --out r")
		s.wantText(message, "the routes of edge.txt have changed")
		s.write("edge.txt", table)

		s.run(0, "run --resume --out r")
		s.wantWholeSmallRun("r")
		if !strings.HasPrefix(s.read("r/trials.jsonl"), kept) {
			s.Error("the finished trials have changed")
		}

		// Nothing is left to do.
		whole := s.read("r/trials.jsonl")
		if s.run(0, "run small.yaml --resume --out r"); s.read("r/trials.jsonl") != whole {
			s.Error("resuming a finished run changed it")
		}
	})
}

func TestResumeAddsRounds(t *testing.T) {
	inShell(t, func(s *shell) {
		s.run(0, "run small.yaml --out r --set rounds=2 --set probes=400")
		_, message := s.run(2, "compare r --old path=kernel --new path=xdp-fib --fail-above 1000%")
		_, advice, _ := strings.Cut(message, "\n  fwdbench ")
		first, header := s.read("r/trials.jsonl"), s.read("r/run.json")

		upgraded := strings.Replace(header, `"kernel": "`+strings.TrimSpace(testenv.Shell(s, "uname -r")), `"kernel": "2.6`, 1)
		s.write("r/run.json", upgraded)
		_, message = s.run(2, advice)
		if s.wantText(message, "no rounds were added", "2.6"); s.read("r/trials.jsonl") != first || s.read("r/run.json") != upgraded {
			s.Error("a router with another kernel changed the run")
		}
		s.write("r/run.json", header)

		s.run(0, advice)
		s.wantWholeSmallRun("r")
		added, kept := strings.CutPrefix(s.read("r/trials.jsonl"), first)
		if !kept || strings.Count(added, `"resume":1`) != 12*4 || strings.Count(added, `"reference_ns"`) != 12*4 {
			s.Errorf("want the first rounds as they were, and four of a second bed with their references:\n%s", added)
		}
		out, _ := s.run(0, "compare r --old path=kernel --new path=xdp-fib")
		s.wantText(out, "Rounds took turns")
	})
}

func TestResumeAfterAFullDisk(t *testing.T) {
	inShell(t, func(s *shell) {
		testenv.Shell(s, "cd "+s.dir+"; mkdir disk; mount -t tmpfs -o size=48k tmpfs disk")
		defer testenv.Shell(s, "umount "+s.dir+"/disk")

		_, message := s.run(1, "run small.yaml --out disk/r")
		s.wantText(message, "storing a trial", "no space left on device")
		if !strings.Contains(s.read("disk/r/trials.jsonl"), "\n") {
			s.Fatal("the disk was full before the first trial")
		}
		testenv.Shell(s, "mount -o remount,size=10m "+s.dir+"/disk")
		s.run(0, "run --resume --out disk/r")
		s.wantWholeSmallRun("disk/r")
	})
}

func TestDryRunTouchesNothing(t *testing.T) {
	inShell(t, func(s *shell) {
		s.env = []string{"PATH=", "FWDBENCH_CACHE=" + s.dir + "/cache"}
		before := testenv.Shell(s, "ls -R "+s.dir)
		p := s.preview("mitigations --table edge.txt --set rounds=3")
		if len(p.Cells) != 16*4 || p.Trials != 16*4*3 || p.Reboots != 16*3 || len(p.Changes) != 16 || p.Seconds < p.Reboots {
			s.Errorf("%+v", p)
		}
		out, _ := s.run(0, "run small.yaml --dry-run")
		s.wantText(out, "Cells (12)", "xdp-fib/edge.txt/ipv6/random/78B", "make 5 private network namespaces", "Reboots: 0", "Time: roughly")
		if after := testenv.Shell(s, "ls -R "+s.dir); after != before {
			s.Errorf("files were left:\n%s", after)
		}
	})
}
