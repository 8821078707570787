package guest

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The modules of an image, if its kernel has them, besides those that they
// depend on. A change here is a change of cacheFormat.
var (
	bootModules  = []string{"virtio_pci", "virtio_console", "virtio_net", "veth", "rocker"} // loaded by Init
	spareModules = slices.Concat([]string{"netdevsim", "8021q", "bridge"}, FlowerModules)   // left to LoadModule
)

// FlowerModules are those that tc flower rules need. A guest has no modprobe, so
// libcrc32c's algorithm must be loaded by name, and before it.
var FlowerModules = []string{"crc32c_generic", "sch_ingress", "cls_flower", "act_gact", "act_pedit", "act_csum", "act_mirred", "act_vlan"}

// dependsFile, beside the modules, holds their moduleDepends.
const dependsFile = "depends.json"

// moduleDepends maps each module to those that must be loaded before it. A
// module that is built into the kernel has an entry and no file.
type moduleDepends map[string][]string

// A moduleIndex lists a kernel's modules by name.
type moduleIndex struct {
	files   map[string]string
	builtIn map[string]bool // empty if the kernel came without the list
}

func findModules(trees ...string) (moduleIndex, error) {
	index := moduleIndex{files: make(map[string]string), builtIn: make(map[string]bool)}
	visit := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "modules.builtin":
			list, err := os.ReadFile(path)
			for file := range strings.FieldsSeq(string(list)) {
				index.builtIn[moduleName(file)] = true
			}
			return err
		case slices.Contains([]string{"ko", "ko.gz", "ko.xz", "ko.zst"}, afterDot(entry.Name())):
			index.files[moduleName(path)] = path
		}
		return nil
	}
	for _, tree := range trees {
		if err := filepath.WalkDir(tree+"/", visit); err != nil { // the slash follows a link
			return moduleIndex{}, err
		}
	}
	return index, nil
}

// install copies the image's modules into it, uncompressed, and notes those
// that the kernel lacks, with the reason if it is among the given ones.
func (index moduleIndex) install(ctx context.Context, w *workshop, img *Image, reasons map[string]string) (err error) {
	dir := filepath.Join(img.Dir, modulesDir)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	depends := make(moduleDepends)
	img.Lacks = make(map[string]string)
	for queue := slices.Concat(bootModules, spareModules); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if _, done := depends[name]; done {
			continue
		}
		switch {
		case index.builtIn[name]:
			depends[name] = nil
		case index.files[name] != "":
			if depends[name], err = copyModule(ctx, w, index.files[name], filepath.Join(dir, name+".ko")); err != nil {
				return fmt.Errorf("module %s: %w", name, err)
			}
			queue = append(queue, depends[name]...)
		case len(index.builtIn) > 0:
			img.Lacks[name] = cmp.Or(reasons[name], "it was configured without")
		}
	}
	return writeJSON(filepath.Join(dir, dependsFile), depends)
}

func afterDot(name string) string {
	_, extensions, _ := strings.Cut(name, ".")
	return extensions
}

// moduleName returns the kernel's name for the module in a file.
func moduleName(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return strings.ReplaceAll(name, "-", "_")
}

func copyModule(ctx context.Context, w *workshop, from, to string) (depends []string, err error) {
	ko, err := os.ReadFile(from)
	if err != nil {
		return nil, err
	}
	if ko, err = decompress(ctx, w, ko); err != nil {
		return nil, err
	}
	if err := os.WriteFile(to, ko, 0o644); err != nil {
		return nil, err
	}
	return modinfoDepends(ko)
}

func modinfoDepends(ko []byte) (names []string, err error) {
	file, err := elf.NewFile(bytes.NewReader(ko))
	if err != nil {
		return nil, err
	}
	section := file.Section(".modinfo")
	if section == nil {
		return nil, errors.New("no .modinfo section")
	}
	info, err := section.Data()
	if err != nil {
		return nil, err
	}
	for field := range strings.SplitSeq(string(info), "\x00") {
		if list, ok := strings.CutPrefix(field, "depends="); ok && list != "" {
			for name := range strings.SplitSeq(list, ",") {
				names = append(names, moduleName(name))
			}
		}
	}
	return names, nil
}
