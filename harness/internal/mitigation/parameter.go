package mitigation

import (
	"cmp"
	"slices"
	"strings"
)

// A parameter is a kernel parameter that switches a mitigation.
type parameter struct {
	logsAs string   // the prefix of the kernel's messages about it
	values []string // all that it takes, where the kernel drops any other in silence
}

var parameters = map[string]parameter{
	"gather_data_sampling":        {logsAs: "GDS:", values: []string{"off", "force"}},
	"indirect_target_selection":   {logsAs: "ITS:"},
	"kpti":                        {},
	"l1d_flush":                   {values: []string{"on"}},
	"l1tf":                        {values: []string{"off", "flush", "flush,nowarn", "flush,nosmt", "full", "full,force"}},
	"mds":                         {values: []string{"off", "full", "full,nosmt"}},
	"mitigations":                 {logsAs: "Unsupported mitigations"},
	"mmio_stale_data":             {values: []string{"off", "full", "full,nosmt"}},
	"nopti":                       {},
	"nospec_store_bypass_disable": {},
	"nospectre_bhb":               {},
	"nospectre_v1":                {},
	"nospectre_v2":                {},
	"pti":                         {values: []string{"on", "off", "auto"}},
	"reg_file_data_sampling":      {values: []string{"on", "off"}},
	"retbleed":                    {logsAs: "RETBleed:"},
	"spec_rstack_overflow":        {logsAs: "Speculative Return Stack Overflow:"},
	"spec_store_bypass_disable":   {logsAs: "Speculative Store Bypass:"},
	"spectre_bhi":                 {logsAs: "Spectre V2 :"},
	"spectre_v2":                  {logsAs: "Spectre V2 :"},
	"spectre_v2_user":             {logsAs: "Spectre V2 :"},
	"srbds":                       {values: []string{"off"}},
	"ssbd":                        {},
	"tsa":                         {logsAs: "Transient Scheduler Attacks:"},
	"tsx_async_abort":             {values: []string{"off", "full", "full,nosmt"}},
	"vmscape":                     {logsAs: "VMSCAPE:"},
}

// IsParameter reports whether a word of a kernel command line switches a mitigation.
func IsParameter(word string) bool {
	name, _ := split(word)
	_, ok := parameters[name]
	return ok
}

// Setting returns the words of a command line that switch mitigations, or
// "default" if there are none.
func Setting(cmdline string) string {
	words := slices.DeleteFunc(kernelWords(cmdline), func(w string) bool { return !IsParameter(w) })
	return cmp.Or(strings.Join(words, " "), "default")
}

// kernelWords leaves out what follows "--", which is for init.
func kernelWords(cmdline string) []string {
	words := strings.Fields(cmdline)
	if end := slices.Index(words, "--"); end >= 0 {
		return words[:end]
	}
	return words
}

// split parts a word as the kernel does, for which - and _ are alike in a name.
func split(word string) (name, value string) {
	name, value, _ = strings.Cut(strings.ReplaceAll(word, `"`, ""), "=")
	return strings.ReplaceAll(name, "-", "_"), value
}
