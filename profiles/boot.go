package profiles

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Boot is one kernel with one command line on one CPU. What is empty is left
// as the machine has it.
type Boot struct {
	Kernel      string `json:"kernel,omitempty"`      // a series such as "6.12", or the path of an image or a build tree
	CPU         string `json:"cpu,omitempty"`         // a QEMU model
	Mitigations string `json:"mitigations,omitempty"` // "default", or kernel parameters
}

// Parameters returns what the boot adds to the kernel's command line.
func (b Boot) Parameters() string {
	if b.Mitigations == "default" {
		return ""
	}
	return b.Mitigations
}

func (b Boot) String() string {
	return strings.Join(slices.DeleteFunc([]string{b.Kernel, b.CPU, b.Mitigations}, func(s string) bool { return s == "" }), ", ")
}

// bootLists are the keys whose product is the boots, unless those are listed.
type bootLists struct{ kernels, cpus, mitigations []string }

func (l bootLists) product() []Boot {
	orAsItIs := func(values []string) []string {
		if values == nil {
			return []string{""}
		}
		return values
	}
	var boots []Boot
	for _, kernel := range orAsItIs(l.kernels) {
		for _, cpu := range orAsItIs(l.cpus) {
			for _, mitigations := range orAsItIs(l.mitigations) {
				boots = append(boots, Boot{kernel, cpu, mitigations})
			}
		}
	}
	return boots
}

// bootBlocks reads boots that are listed one by one.
func bootBlocks(dst *[]Boot) setter {
	return func(n *yaml.Node) error {
		const example = "as in [{kernel: 6.12, cpu: EPYC-Milan, mitigations: default}]"
		if n.Kind != yaml.SequenceNode || len(n.Content) == 0 {
			return errors.New("takes a list of blocks, " + example)
		}
		for i, block := range n.Content {
			if block = resolved(block); block.Kind != yaml.MappingNode {
				return fmt.Errorf("boot %d is not a block, %s", i+1, example)
			}
			boot, err := bootBlock(block)
			if err == nil && slices.Contains(*dst, boot) {
				err = errors.New("is listed twice; remove one")
			}
			if err != nil {
				return fmt.Errorf("boot %d: %w", i+1, err)
			}
			*dst = append(*dst, boot)
		}
		return nil
	}
}

func bootBlock(block *yaml.Node) (Boot, error) {
	var b Boot
	unset := map[string]setter{
		"kernel":      single(&b.Kernel, kernelName),
		"cpu":         single(&b.CPU, cpuModel),
		"mitigations": single(&b.Mitigations, mitigationSetting),
	}
	for pair := range slices.Chunk(block.Content, 2) {
		key := strings.ToLower(pair[0].Value)
		set, ok := unset[key]
		if !ok {
			return b, fmt.Errorf("unknown or repeated key %q; use kernel, cpu and mitigations, and quote a value that holds a comma", pair[0].Value)
		}
		delete(unset, key)
		if err := set(resolved(pair[1])); err != nil {
			return b, fmt.Errorf("%s: %w", key, err)
		}
	}
	return b, nil
}

var (
	kernelRelease = regexp.MustCompile(`^\d+\.\d+[\w.+~-]*$`)
	modelName     = regexp.MustCompile(`^\w[\w.,=+-]*$`)
	parameter     = regexp.MustCompile(`^(no[\w-]+|[\w.-]+=[\w.,:/+-]+)$`)
)

func kernelName(s string) (string, error) {
	if !kernelRelease.MatchString(s) && !strings.Contains(s, "/") {
		return "", fmt.Errorf("%q names no kernel; give a series such as 6.12, or a path such as ./bzImage", s)
	}
	return s, nil
}

func cpuModel(s string) (string, error) {
	if !modelName.MatchString(s) {
		return "", fmt.Errorf("%q names no CPU; give a model of QEMU's, such as EPYC-Milan", s)
	}
	return s, nil
}

// mitigationSetting also catches what YAML leaves of [mitigations=auto,no_user_kernel].
func mitigationSetting(s string) (string, error) {
	words := strings.Fields(s)
	if len(words) == 1 && strings.EqualFold(words[0], "default") {
		return "default", nil
	}
	if len(words) == 0 || slices.ContainsFunc(words, func(w string) bool {
		return !parameter.MatchString(w) || strings.HasPrefix(w, "no_") && !strings.Contains(w, "=")
	}) {
		return "", fmt.Errorf(`%q is no setting; give default or kernel parameters such as mitigations=off, `+
			`and quote one that holds a comma: "mitigations=auto,no_user_kernel"`, s)
	}
	return strings.Join(words, " "), nil
}
