package driver

// These are the kernel's own software ports, and those that hypervisors give to guests.
var (
	veth        = Family{Drivers: []string{"veth"}, Virtual: true, ForwardsInline: true}
	paravirtual = Family{Drivers: []string{"tun", "virtio_net", "vmxnet3", "hv_netvsc"}, Virtual: true}
	bridge      = Family{Drivers: []string{"bridge"}, PinsPorts: true}
)
