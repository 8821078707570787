package cli_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/harness/result"
)

func TestKilledRunsResumeAndLeaveTheHostAsFound(t *testing.T) {
	inLab(t, func(l *lab) {
		wantAsFound := l.remember()
		random := rand.New(rand.NewPCG(1, 0))
		victims := []string{"controller", "host agent", "tester or router", "controller and host agent"}
		interrupted := 0
		for i := range 20 {
			dir, victim := fmt.Sprint("r", i), victims[i%len(victims)]
			moment := l.moments(dir)[i%5]
			delay := time.Duration(random.ExpFloat64() * float64(8*time.Millisecond))
			l.Logf("run %d: killing the %s %v after %s", i, victim, delay, moment.name)

			controller, _ := l.start(labRun + " --out " + dir)
			ended := make(chan struct{})
			go func() { _, _ = controller.Wait(); close(ended) }()
			awaitMoment(moment.reached, ended)
			time.Sleep(delay)
			kill(victim, controller, random)
			<-ended

			// An agent may still be undoing, and the next run must cope with that.
			finished := l.measured(dir)
			if len(finished) < 8 {
				interrupted++
			}
			l.run(0, labRun+" --resume --out "+dir)
			l.wantComplete(dir, "ports")
			if all := l.measured(dir); !slices.Equal(all[:len(finished)], finished) {
				l.Errorf("finished trials were lost:\nbefore %v\nafter  %v", finished, all)
			}
			if len(finished) == 8 { // then resuming had no use for the ports
				eventually(l.T, "the end of every agent", func() bool { return len(otherProcesses()) == 0 })
				l.run(0, "clean")
			}
			wantAsFound()
		}
		if interrupted == 0 {
			l.Error("every run ended before it was killed")
		}
	})
}

type moment struct {
	name    string
	reached func() bool
}

// moments follow a run's progress, so that kills spread over it on any machine.
func (l *lab) moments(dir string) []moment {
	inState := func(pattern string, n int) func() bool {
		return func() bool {
			files, _ := filepath.Glob(filepath.Join(l.state, pattern))
			return len(files) >= n
		}
	}
	return []moment{
		{"the journal began", inState("*.journal", 1)},
		{"the router's ports began to move", inState("*.netns", 2)},
		{"the first trial", func() bool { return l.trials(dir) >= 1 }},
		{"the fifth trial", func() bool { return l.trials(dir) >= 5 }},
		{"the last trial", func() bool { return l.trials(dir) >= 8 }},
	}
}

func awaitMoment(reached func() bool, ended <-chan struct{}) {
	for !reached() {
		select {
		case <-ended:
			return
		case <-time.After(time.Millisecond):
		}
	}
}

// kill misses a victim that has yet to start or has ended, which is a case too.
func kill(victim string, controller *os.Process, random *rand.Rand) {
	pick := random.Int()
	var doomed []int
	if hosts := childrenOf(controller.Pid); len(hosts) > 0 {
		if agents := childrenOf(hosts[0]); victim == "tester or router" && len(agents) > 0 {
			doomed = append(doomed, agents[pick%len(agents)])
		} else if strings.Contains(victim, "host agent") {
			doomed = append(doomed, hosts[0])
		}
	}
	if strings.Contains(victim, "controller") {
		_ = controller.Kill()
	}
	for _, pid := range doomed {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// measured identifies the good trials in a run directory, if there is one.
func (l *lab) measured(dir string) (trials []string) {
	run, err := result.Read(filepath.Join(l.dir, dir))
	if err != nil {
		return nil
	}
	for _, trial := range run.Trials {
		if trial.Status == result.OK {
			trials = append(trials, fmt.Sprint(trial.Cell, trial.Round, trial.Time))
		}
	}
	return trials
}
