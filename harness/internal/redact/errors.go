package redact

import (
	"slices"
	"strings"
	"syscall"

	"github.com/fwdbench/fwdbench/harness/result"
)

// causes are all that may be told of an error.
var causes = func() []string {
	causes := []string{
		"ssh", "sudo", "kexec", "qemu", "the generator", "the agent did not answer", "the boot failed",
		"host key verification failed", "could not resolve hostname", "no such host", "certificate", "deadline exceeded",
	}
	for errno := syscall.EPERM; errno <= syscall.ENOTRECOVERABLE; errno++ {
		if text := errno.Error(); !strings.HasPrefix(text, "errno") {
			causes = append(causes, text)
		}
	}
	return causes
}()

// summarize stands in for the text of an error. That may quote ssh, a generator or
// a console, and no filter can tell a user's name in it from any other word.
func summarize(text string) string {
	text = strings.ToLower(text)
	found := slices.DeleteFunc(slices.Clone(causes), func(cause string) bool { return !strings.Contains(text, cause) })
	summary := "an error"
	if len(found) > 0 {
		summary += " (" + strings.Join(found, ", ") + ")"
	}
	return summary + "; 'fwdbench export' prints its text from the run directory"
}

// summarizeErrors rewrites the trials that an error ended.
func summarizeErrors(trials []result.Trial) {
	for i, t := range trials {
		if t.Status == result.Failed && !t.Measured() {
			trials[i].Reason = summarize(t.Reason)
		}
	}
}
