package devlink

import (
	"fmt"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/nlattr"
)

// A Trap is a reason for which a device hands frames to the CPU, or could.
type Trap struct {
	Name, Group string
	Type        string // "drop", "exception" or "control"
	Action      string // "drop", "trap" or "mirror"
	Packets     uint64 // that reached the CPU
	Dropped     uint64 // that the device dropped, where it tells
}

// Traps lists the device's traps.
func (d Device) Traps() ([]Trap, error) {
	return list(d, "traps", unix.DEVLINK_CMD_TRAP_GET, func(a nlattr.Attrs) Trap {
		stats := a.Get(unix.DEVLINK_ATTR_STATS)
		return Trap{
			Name:    a.Text(unix.DEVLINK_ATTR_TRAP_NAME),
			Group:   a.Text(unix.DEVLINK_ATTR_TRAP_GROUP_NAME),
			Type:    word(a.Uint(unix.DEVLINK_ATTR_TRAP_TYPE), "drop", "exception", "control"),
			Action:  word(a.Uint(unix.DEVLINK_ATTR_TRAP_ACTION), "drop", "trap", "mirror"),
			Packets: stats.Uint(unix.DEVLINK_ATTR_STATS_RX_PACKETS),
			Dropped: stats.Uint(unix.DEVLINK_ATTR_STATS_RX_DROPPED),
		}
	})
}

// A TrapGroup is some traps that share a policer.
type TrapGroup struct {
	Name    string
	Policer uint32 // 0 for none
}

// TrapGroups lists the groups of the device's traps.
func (d Device) TrapGroups() ([]TrapGroup, error) {
	return list(d, "trap groups", unix.DEVLINK_CMD_TRAP_GROUP_GET, func(a nlattr.Attrs) TrapGroup {
		return TrapGroup{a.Text(unix.DEVLINK_ATTR_TRAP_GROUP_NAME), uint32(a.Uint(unix.DEVLINK_ATTR_TRAP_POLICER_ID))}
	})
}

// SetTrapGroup gives a group another policer, or none.
func (d Device) SetTrapGroup(g TrapGroup) error {
	doing := fmt.Sprintf("giving the trap group %s policer %d", g.Name, g.Policer)
	return d.set(doing, unix.DEVLINK_CMD_TRAP_GROUP_SET, func(e *netlink.AttributeEncoder) {
		e.String(unix.DEVLINK_ATTR_TRAP_GROUP_NAME, g.Name)
		e.Uint32(unix.DEVLINK_ATTR_TRAP_POLICER_ID, g.Policer)
	})
}

// A Policer limits how many trapped frames reach the CPU.
type Policer struct {
	ID          uint32
	Rate, Burst uint64 // packets a second, and packets
	Dropped     uint64
}

// Policers lists the device's trap policers.
func (d Device) Policers() ([]Policer, error) {
	return list(d, "trap policers", unix.DEVLINK_CMD_TRAP_POLICER_GET, func(a nlattr.Attrs) Policer {
		return Policer{
			ID:      uint32(a.Uint(unix.DEVLINK_ATTR_TRAP_POLICER_ID)),
			Rate:    a.Uint(unix.DEVLINK_ATTR_TRAP_POLICER_RATE),
			Burst:   a.Uint(unix.DEVLINK_ATTR_TRAP_POLICER_BURST),
			Dropped: a.Get(unix.DEVLINK_ATTR_STATS).Uint(unix.DEVLINK_ATTR_STATS_RX_DROPPED),
		}
	})
}
