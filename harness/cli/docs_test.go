package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/harness"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

// eachPage passes the path and text of the README and of every page of the manual.
func eachPage(t *testing.T, visit func(path, text string)) {
	t.Helper()
	pages, _ := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	for _, path := range append(pages, filepath.Join(testenv.Root(), "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		visit(path, string(text))
	}
}

var fenced = regexp.MustCompile("(?ms)^ *```([^\n]*)\n(.*?)^ *```$")

// eachBlock passes the fenced blocks whose label is one of those in the pattern.
func eachBlock(t *testing.T, label string, visit func(name, block string)) {
	t.Helper()
	found := 0
	eachPage(t, func(path, text string) {
		for i, m := range fenced.FindAllStringSubmatch(text, -1) {
			if regexp.MustCompile("^(" + label + ")$").MatchString(m[1]) {
				found++
				visit(fmt.Sprint(filepath.Base(path), "-", i+1), m[2])
			}
		}
	})
	if found == 0 {
		t.Errorf("no block is labelled %s", label)
	}
}

var (
	commandLine = regexp.MustCompile(`(?m)(?:^ *|\$ |sudo |&& |\| |bin/)fwdbench ([^#|<>&\n]*)`)
	shellWord   = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)
)

// checkCommands parses every use of fwdbench in a script, and runs none.
func checkCommands(t *testing.T, name, script string) {
	t.Helper()
	for _, line := range commandLine.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", " "), -1) {
		var args []string
		for _, word := range shellWord.FindAllString(line[1], -1) {
			args = append(args, strings.Trim(word, `'"`))
		}
		cmd, args, err := rootCommand().Find(args)
		if err == nil {
			cmd.InitDefaultHelpFlag()
			cmd.InitDefaultVersionFlag()
			err = cmd.ParseFlags(args)
		}
		if err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
		if err == nil && cmd.Name() == "run" {
			err = checkProfileOf(cmd)
		}
		if err != nil {
			t.Errorf("%s: fwdbench %s: %v", name, line[1], err)
		}
	}
}

// checkProfileOf tries the overrides on quick where the profile is the reader's own file.
func checkProfileOf(run *cobra.Command) error {
	name := run.Flags().Arg(0)
	if name == "" || strings.HasSuffix(name, ".yaml") {
		name = "quick"
	}
	overrides, err := run.Flags().GetStringArray("set")
	if err == nil {
		_, err = harness.Loader(nil).Load(name, overrides...)
	}
	return err
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		checkCommands(t, cmd.CommandPath(), cmd.Example)
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	walk(rootCommand())
}

func TestCommandsInTheDocsParse(t *testing.T) {
	eachBlock(t, "sh|sh tested|console", func(name, block string) { checkCommands(t, name, block) })
}

func TestYAMLInTheDocsLoads(t *testing.T) {
	eachBlock(t, "yaml", func(name, block string) {
		path := filepath.Join(testenv.Tree(t, map[string]string{name: block}), name)
		_, err := harness.Loader(nil).Load(path)
		if strings.Contains(block, "devices:") {
			_, err = harness.Loader(nil).LoadLab(path)
		}
		if err != nil {
			t.Error(err)
		}
	})
}

func TestScriptsInTheDocsRun(t *testing.T) {
	binary := testenv.Binary(t)
	testenv.Isolate(t, func(t *testing.T) {
		t.Setenv("PATH", filepath.Dir(binary)+":"+os.Getenv("PATH"))
		t.Setenv("FWDBENCH_STATE", t.TempDir())
		eachBlock(t, "sh tested", func(_, block string) {
			t.Chdir(t.TempDir())
			testenv.Shell(t, block)
		})
	})
}

var (
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	eachPage(t, func(page, text string) {
		for _, link := range relativeLink.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			path := page
			if link[1] != "" {
				path = filepath.Join(filepath.Dir(page), link[1])
			}
			target, err := os.ReadFile(path)
			found := err == nil && link[2] == ""
			for _, h := range heading.FindAllStringSubmatch(string(target), -1) {
				found = found || strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == link[2]
			}
			if !found {
				t.Errorf("%s: %s leads nowhere", filepath.Base(page), link[0])
			}
		}
	})
}
