package cli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

const briefRun = "run small.yaml --set tables=edge.txt --set paths=kernel --set measure=latency --set families=4 --set rounds=1 --set probes=50"

// wantFiles compares each file's name, mode and owner.
func (s *shell) wantFiles(names, want string) {
	s.Helper()
	got := testenv.Shell(s, fmt.Sprintf("cd %q; stat -c '%%n %%a %%u:%%g,' %s", s.dir, names))
	if got = strings.Join(strings.Fields(got), " "); got != want+"," {
		s.Errorf("the files are\n%s\nwant\n%s", got, want)
	}
}

func TestRunBelongsToTheUserWhoCalledSudo(t *testing.T) {
	inShell(t, func(s *shell) {
		const private = "runs/r 700 1234:5678, runs/r/report.html 600 1234:5678, runs/r/run.json 600 1234:5678, runs/r/trials.jsonl 600 1234:5678"
		sudo := []string{"SUDO_UID=1234", "SUDO_GID=5678"}
		s.env = sudo
		s.run(0, briefRun+" --out runs/r/")
		s.wantFiles("runs runs/r runs/r/*", "runs 755 1234:5678, "+private)

		s.env = []string{"SUDO_UID=4321", "SUDO_GID=4321"}
		s.run(0, "run --resume --out runs/r")
		s.wantFiles("runs/r runs/r/*", private)

		// As an earlier release left a run that was killed.
		testenv.Shell(s, fmt.Sprintf("cd %q; chown -R 0:0 runs/r; chmod -R go+rX runs/r; : >runs/r/trials.jsonl", s.dir))
		s.env = sudo
		s.run(0, "run --resume --out runs/r")
		s.wantFiles("runs/r runs/r/*", private)

		s.env, s.user = nil, &syscall.Credential{Uid: 1234, Gid: 5678}
		s.run(0, "report runs/r")
		s.user = &syscall.Credential{Uid: 4321, Gid: 5678}
		_, message := s.run(2, "report runs/r --out other.html")
		s.wantText(message, "runs/r/run.json: permission denied")
	})
}

func TestRunTakesNoDirectoryThatHasOtherUses(t *testing.T) {
	inShell(t, func(s *shell) {
		testenv.Shell(s, fmt.Sprintf("cd %q; mkdir -m 755 empty used; touch used/notes; mkdir -m 1777 tmp", s.dir))
		s.env = []string{"SUDO_UID=1234", "SUDO_GID=5678"}
		for _, dir := range []string{"empty", "used", "tmp"} {
			s.run(0, briefRun+" --resume --out "+dir)
		}
		s.wantFiles("empty used tmp used/run.json tmp/run.json",
			"empty 700 1234:5678, used 755 0:0, tmp 1777 0:0, used/run.json 600 1234:5678, tmp/run.json 600 1234:5678")
	})
}

func TestFullDiskDestroysNothing(t *testing.T) {
	inShell(t, func(s *shell) {
		disk, fill := testenv.SmallDisk(s)
		commands := []struct {
			args   string
			status int
		}{
			{briefRun + " --resume --out " + disk + "/r", 1},
			{"report " + disk + "/r --out " + disk + "/report.html", 2},
			{"man " + disk, 1},
		}
		for _, c := range commands {
			s.run(0, c.args)
		}
		fill()
		testenv.Shell(s, fmt.Sprintf("echo >%q", filepath.Join(disk, "last page")))
		list := fmt.Sprintf("find %q -type f -exec cksum {} + | sort", disk)
		before := testenv.Shell(s, list)
		for _, c := range commands {
			_, message := s.run(c.status, c.args)
			s.wantText(message, "no space left on device")
			if after := testenv.Shell(s, list); after != before {
				s.Fatalf("%s changed\n%s\nto\n%s", c.args, before, after)
			}
		}
	})
}

func TestReportGoesWhereOutLeads(t *testing.T) {
	inShell(t, func(s *shell) {
		s.run(0, briefRun+" --out r")
		page, _ := s.run(0, "report r --out /dev/stdout")
		s.wantText(page, "</html>")
		testenv.Shell(s, fmt.Sprintf("cd %q; echo first >log; ./fwdbench report r --out /dev/stdout >>log", s.dir))
		if s.read("log") != "first\n"+page {
			s.Error("the report was not appended to standard output")
		}

		s.write("kept.html", "read-only")
		testenv.Shell(s, fmt.Sprintf("cd %q; chmod 444 kept.html; chown -R 1234 r kept.html", s.dir))
		s.user = &syscall.Credential{Uid: 1234, Gid: 5678}
		_, message := s.run(2, "report r --out kept.html")
		s.wantText(message+s.read("kept.html"), "kept.html: permission denied", "read-only")
	})
}
