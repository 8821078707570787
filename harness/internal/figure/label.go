package figure

import (
	"fmt"
	"strconv"
	"strings"
)

// Words is the trait's name in a sentence.
func (t Trait) Words() string {
	if t == CPU {
		return "CPU"
	}
	return strings.ReplaceAll(string(t), "_", " ")
}

// Label says in words what the figure has of those traits. What is off goes without saying.
func (f *Figure) Label(traits ...Trait) string {
	var words []string
	for _, t := range traits {
		if t == Table && f.OfSample() {
			words = append(words, "a sample of "+f.Table)
		} else {
			words = append(words, phrase(t, f.traits[t]))
		}
	}
	return Join(words...)
}

// phrases word a trait's values, and then those that are worded otherwise. The rest read "trait value".
var (
	phrases = map[Trait]string{
		Device: "%s", CPU: "%s", Mitigations: "%s", Measure: "%s", Path: "%s path", Table: "%s", Algorithm: "%s",
		Kernel: "Linux %s", Family: "IPv%s", FrameSize: "%s-byte frames", LoadPercent: "%s%% load", Cores: "%s cores",
		"destinations": "%s destinations", "lookup_cpus": "%s CPUs at once",
	}
	irregular = map[string]string{
		"mitigations=default": "default mitigations", "cores=1": "1 core", "destinations=one": "one destination", "lookup_cpus=1": "1 CPU",
		"method=bpf": "timed by BPF", "method=bpf-common": "timed through one BPF entry",
		"method=module": "timed by the module", "ip6_route_output=true": "ip6_route_output",
	}
)

func phrase(t Trait, value string) string {
	if words, ok := irregular[string(t)+"="+value]; ok {
		return words
	}
	switch {
	case value == "" || value == "false":
		return ""
	case value == "true":
		return t.Words()
	case t == Kernel && strings.Contains(value, "/"):
		return value
	case t == WorkingSet:
		n, _ := strconv.Atoi(value)
		return English.Sprintf("working set %d", n)
	case phrases[t] != "":
		return fmt.Sprintf(phrases[t], value)
	}
	return t.Words() + " " + value
}
