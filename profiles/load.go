package profiles

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

const maxFileSize = 1 << 20

// A setting is a key's value and where it was written.
type setting struct {
	value  *yaml.Node
	origin string // "lab.yaml:7" or "--set"
	dir    string // what file names in the value are relative to
}

// A Loader reads profiles and labs. It is told the names that they may use; the
// zero Loader takes any kind of path and any measurement on trust.
type Loader struct {
	Kinds        []PathKind
	Measurements []string

	// Lab, if any, is where the profile is to run. Settings may name its paths too.
	Lab *Lab
}

// Load is that of the zero Loader: for a profile that is read, and not run.
func Load(name string, overrides ...string) (*Profile, error) {
	return Loader{}.Load(name, overrides...)
}

// Load reads the built-in profile of that name, or else the file, and lays the
// overrides over it, each of the form KEY=VALUE. An error names the file and
// line or the override, the key, and what would be right.
func (l Loader) Load(name string, overrides ...string) (*Profile, error) {
	text, dir, err := read(name)
	if err != nil {
		return nil, err
	}
	fromFile, err := parseFile(name, dir, text)
	if err != nil {
		return nil, err
	}

	p := defaults()
	p.Name = strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
	var boots bootLists
	sources := []map[string]*setting{fromFile}
	for _, override := range overrides {
		settings, err := parseOverride(override)
		if err != nil {
			return nil, err
		}
		sources = append(sources, settings)
	}
	setters := l.schema(&p, &boots)
	maps.Copy(setters, settingsSchema(&p.Settings, l.pathNames(sources)))
	keys := slices.Sorted(maps.Keys(setters))

	layers := viper.New()
	set := layers.SetDefault
	for _, settings := range sources {
		if err := lay(set, settings, keys); err != nil {
			return nil, err
		}
		set = layers.Set
	}

	for _, key := range keys {
		s, ok := layers.Get(key).(*setting)
		if !ok {
			continue
		}
		if err := setters[key](s.value); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", s.origin, key, err)
		}
		if key == "tables" {
			anchorFiles(p.Tables, s.dir)
		}
	}
	if err := settle(&p, boots, layers); err != nil {
		return nil, err
	}
	if err := p.settleThroughput(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &p, nil
}

// lay passes settings to one of viper's layers, unless a key is unknown.
func lay(set func(string, any), settings map[string]*setting, known []string) error {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		s := settings[key]
		switch {
		case key == "bed":
			return fmt.Errorf("%s: bed: takes a block, as in bed: {kind: namespaces}", s.origin)
		case slices.Contains(known, key):
			set(key, s)
		case members(key, known) != nil:
			return fmt.Errorf("%s: %s: takes a block, with some of the keys %s", s.origin, key, strings.Join(members(key, known), ", "))
		default:
			if parent, _, _ := strings.Cut(key, "."); slices.Contains(known, parent) {
				return fmt.Errorf("%s: %s: takes a value or a list, not a block", s.origin, parent)
			}
			return fmt.Errorf("%s: unknown key %q; %s", s.origin, key, suggest(key, known))
		}
	}
	return nil
}

// members lists the keys of a block.
func members(block string, known []string) (keys []string) {
	for _, key := range known {
		if member, ok := strings.CutPrefix(key, block+"."); ok {
			keys = append(keys, member)
		}
	}
	return keys
}

// settle fills in the keys that depend on others, and refuses those that clash.
func settle(p *Profile, lists bootLists, layers *viper.Viper) error {
	clash := func(why string, keys ...string) error {
		for _, key := range keys {
			if s, ok := layers.Get(key).(*setting); ok {
				return fmt.Errorf("%s: %s: %s", s.origin, key, why)
			}
		}
		return nil
	}
	if p.Boots == nil {
		p.Boots = lists.product()
	} else if err := clash("boots lists them one by one; remove one of the two keys", "kernels", "cpus", "mitigations"); err != nil {
		return err
	}

	const guestsOnly = "is for guests; remove the key or set bed.kind to vm"
	switch {
	case p.Bed.Kind != "vm" && p.CountInstructions:
		return clash(guestsOnly, "count_instructions")
	case p.Bed.Kind != "vm":
		return clash(guestsOnly, "bed.device")
	case p.Bed.Devices == nil && p.CountInstructions:
		p.Bed.Devices = []string{"veth"}
	case p.Bed.Devices == nil:
		p.Bed.Devices = []string{"virtio"}
	case p.CountInstructions && !slices.Equal(p.Bed.Devices, []string{"veth"}):
		return clash("needs the tester inside the guest; set bed.device to veth", "count_instructions")
	}
	return nil
}

func anchorFiles(tables []string, dir string) {
	for i, name := range tables {
		if dir != "" && name != "-" && !strings.HasPrefix(name, "synthetic:") && !filepath.IsAbs(name) {
			tables[i] = filepath.Join(dir, name)
		}
	}
}

func read(name string) (text []byte, dir string, err error) {
	if slices.Contains(Names(), name) {
		text, err = Source(name)
		return text, "", err
	}
	f, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("%s: no such file or built-in profile; %s", name, suggest(name, Names()))
	}
	if err != nil {
		return nil, "", err
	}
	defer f.Close()
	if text, err = io.ReadAll(io.LimitReader(f, maxFileSize+1)); len(text) > maxFileSize {
		err = fmt.Errorf("%s: over 1 MiB, too large for a profile; a route table goes after --table", name)
	}
	return text, filepath.Dir(name), err
}
