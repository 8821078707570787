package profiles

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const labExample = "devices: [{label: cx6, host: zen4, ports: [ens1f0, ens1f1], tester_ports: [t0, t1]}]"

// LoadLab reads a lab file. An error names the file and line, the key, and what
// would be right.
func (l Loader) LoadLab(path string) (*Lab, error) {
	file := labFile(path)
	root, err := file.parse()
	if err != nil {
		return nil, err
	}
	var lab Lab
	l.Lab = &lab
	var devices []*yaml.Node
	settings, err := file.readBlock(root, map[string]setter{
		"tester.host":         single(&lab.Tester.Host, sshDestination),
		"tester.otg":          single(&lab.Tester.OTG, generatorURL),
		"tester.otg_insecure": single(&lab.Tester.OTGInsecure, yesOrNo),
		"devices": func(n *yaml.Node) error {
			if devices = n.Content; n.Kind != yaml.SequenceNode {
				return errors.New("takes a list, as in " + labExample)
			}
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	if key, fault := lab.Tester.fault(); fault != "" {
		return nil, fmt.Errorf("%s: %s: %s", settings[key].origin, key, fault)
	}
	if len(devices) == 0 {
		return nil, fmt.Errorf("%s: the lab has no devices; list them as in %s", path, labExample)
	}
	for _, node := range devices {
		device, err := file.readDevice(resolved(node), l)
		if err != nil {
			return nil, err
		}
		lab.Devices = append(lab.Devices, device)
	}
	return &lab, nil
}

// A labFile is the name of one, for errors to begin with.
type labFile string

func (f labFile) origin(line int) string { return fmt.Sprintf("%s:%d", f, line) }

func (f labFile) parse() (*yaml.Node, error) {
	file, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s: over 1 MiB, too large for a lab", f)
	}

	var doc, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	switch err := decoder.Decode(&doc); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s: %w", f, err)
	case err != nil || doc.Content[0].Kind != yaml.MappingNode:
		return nil, fmt.Errorf("%s: a lab lists its devices, as in %s", f, labExample)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, fmt.Errorf("%s: holds more than one YAML document; give each lab a file of its own", f)
	}
	return doc.Content[0], nil
}

// readBlock passes each key of a block to its setter, and returns the keys.
func (f labFile) readBlock(block *yaml.Node, setters map[string]setter) (map[string]*setting, error) {
	settings, err := (&flattener{origin: f.origin}).flatten("", block)
	if err != nil {
		return nil, err
	}
	known := slices.Sorted(maps.Keys(setters))
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		s := settings[key]
		parent, _, _ := strings.Cut(key, ".")
		switch {
		case setters[key] != nil:
			err = setters[key](s.value)
		case setters[parent] != nil:
			key, err = parent, errors.New("takes a value or a list, not a block")
		case key == "tester" && setters["tester.host"] != nil:
			if s.value.Kind != yaml.MappingNode && s.value.Tag != "!!null" { // an empty one means this machine
				err = errors.New("takes a block, as in tester: {host: tester1}")
			}
		default:
			return nil, fmt.Errorf("%s: unknown key %q; %s", s.origin, key, suggest(key, known))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", s.origin, key, err)
		}
	}
	return settings, nil
}

// readDevice reads one device, which must fit into the lab read so far.
func (f labFile) readDevice(block *yaml.Node, l Loader) (Device, error) {
	lab := l.Lab
	if block.Kind != yaml.MappingNode {
		return Device{}, fmt.Errorf("%s: devices: each is a block, as in %s", f.origin(block.Line), labExample)
	}
	d := Device{Reboot: true}
	setters := l.deviceSchema(&d)
	if lab.Tester.OTG != "" {
		setters["tester_ports"] = list(&d.TesterPorts, portLocation)
	}
	settings, err := f.readBlock(block, setters)
	if err != nil {
		return Device{}, err
	}
	if i := slices.IndexFunc(l.Kinds, func(k PathKind) bool { return k.External }); i >= 0 && d.External() && d.Paths == nil {
		d.Paths = []PathSpec{Plain(l.Kinds[i].Name)}
	}
	key, fault := d.cablingFault()
	if fault == "" {
		key, fault = d.fault(lab, slices.ContainsFunc(d.Paths, l.external))
	}
	if fault == "" {
		return d, nil
	}
	origin := f.origin(block.Line)
	if s, ok := settings[key]; ok {
		origin = s.origin
	}
	return Device{}, fmt.Errorf("%s: %s: %s", origin, key, fault)
}

// fault finds the first key that is missing or at odds with another.
func (d Device) fault(lab *Lab, external bool) (key, fault string) {
	isTesterPort := func(port string) bool { return slices.Contains(d.TesterPorts, port) }
	switch {
	case d.Label == "":
		return "label", "missing; give the device a name for its results, as in label: zen4-cx6"
	case slices.ContainsFunc(lab.Devices, func(other Device) bool { return other.Label == d.Label }):
		return "label", fmt.Sprintf("%q names an earlier device; give each its own", d.Label)
	case d.TesterPorts == nil:
		return "tester_ports", "missing; give the tester's two, as in tester_ports: [sending, receiving]"
	case external:
		return d.externalFault()
	case d.GatewayMAC != "":
		return "gateway_mac", "only an external router has one; remove the key or set paths to [external]"
	case d.Ports == nil:
		return "ports", "missing; give the router's two, as in ports: [ingress, egress], or gateway_mac for an external router"
	case lab.Tester.OTG == "" && d.Host == lab.Tester.Host && slices.ContainsFunc(d.Ports, isTesterPort):
		return "ports", "router and tester are one machine and cannot share a port; name four ports, or give the device a host"
	}
	return "", ""
}

func (d Device) externalFault() (key, fault string) {
	const untouched = "fwdbench never touches an external router; remove the key"
	switch {
	case d.GatewayMAC == "":
		return "gateway_mac", "missing; give the MAC address of the external router's ingress port"
	case d.Host != "":
		return "host", untouched
	case d.Ports != nil:
		return "ports", untouched
	}
	return "", ""
}

// cablingFault allows two cables, or one that carries two VLANs.
func (d Device) cablingFault() (key, fault string) {
	const orOne = ", or one port and vlans: [10, 20]"
	switch {
	case d.VLANs == nil && d.Ports != nil && len(d.Ports) != 2:
		return "ports", "takes two ports, as in [ingress, egress]" + orOne
	case d.VLANs == nil && d.TesterPorts != nil && len(d.TesterPorts) != 2:
		return "tester_ports", "takes two ports, as in [sending, receiving]" + orOne
	case d.VLANs != nil && len(d.VLANs) != 2:
		return "vlans", "takes two VLANs, as in [ingress, egress]"
	case d.VLANs != nil && (len(d.Ports) > 1 || len(d.TesterPorts) > 1):
		return "vlans", "is for one cable that carries both directions; give one port at each end, or remove the key"
	}
	return "", ""
}
