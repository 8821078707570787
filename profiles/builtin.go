package profiles

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

//go:embed builtin/*.yaml
var builtin embed.FS

// Names lists the built-in profiles.
func Names() []string {
	files, _ := fs.Glob(builtin, "builtin/*.yaml") // fails only on a bad pattern
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(path.Base(file), ".yaml")
	}
	return names
}

// Source returns the YAML text of a built-in profile. Its first line is a
// comment that says what the profile is for.
func Source(name string) ([]byte, error) {
	text, err := builtin.ReadFile("builtin/" + name + ".yaml")
	if err != nil {
		return nil, fmt.Errorf("no built-in profile %q; %s", name, suggest(name, Names()))
	}
	return text, nil
}
