package redact

import (
	"slices"
	"strings"
)

// split is path.Split, but a final slash belongs to the name.
func split(path string) (dir, name string) {
	i := strings.LastIndex(strings.TrimRight(path, "/"), "/") + 1
	return path[:i], path[i:]
}

// file replaces the directory of a table or a kernel, unless every machine has it.
func (n *names) file(path string) string {
	dir, name := split(path)
	if strings.Trim(dir, "./") == "" || dir == "/boot/" {
		return path
	}
	return n.placeholder(dirForm, dir) + name
}

// tableFiles gives a table a directory only where that tells it from another.
func (n *names) tableFiles(paths []string) (shown []string) {
	for _, path := range paths {
		_, name := split(path)
		if slices.ContainsFunc(paths, func(other string) bool { _, its := split(other); return other != path && its == name }) {
			name = n.file(path)
		}
		shown = append(shown, name)
	}
	return shown
}

// renameFiles rewrites the paths of tables and kernels, also within the names of
// cells. The run has boots, cells and trials of its own.
func (n *names) renameFiles(run *draft) {
	cellNames := map[string]string{}
	for i := range run.Cells {
		c := &run.Cells[i]
		// Where one path begins the other, the longer must be tried first.
		first, second := c.Table, run.Boots[c.Boot].Asked.Kernel
		if len(first) < len(second) {
			first, second = second, first
		}
		cellNames[c.Name] = strings.NewReplacer(first, n.file(first), second, n.file(second)).Replace(c.Name)
		c.Name, c.Table = cellNames[c.Name], n.file(c.Table)
	}
	for i, t := range run.Trials {
		run.Trials[i].Cell = cellNames[t.Cell]
	}
	for i, b := range run.Boots {
		run.Boots[i].Asked.Kernel = n.file(b.Asked.Kernel)
	}
	run.Tables = slices.Clone(run.Tables)
	for i, t := range run.Tables {
		run.Tables[i].Name = n.file(t.Name)
	}
	run.Profile.Tables, run.Profile.Boots = n.tableFiles(run.Profile.Tables), slices.Clone(run.Profile.Boots)
	for i, b := range run.Profile.Boots {
		run.Profile.Boots[i].Kernel = n.file(b.Kernel)
	}
}
