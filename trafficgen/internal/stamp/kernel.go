package stamp

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// A Kernel answers the ioctls behind hardware timestamps.
type Kernel interface {
	Abilities(port string) (*unix.EthtoolTsInfo, error)
	Setting(port string) (*unix.HwTstampConfig, error)
	// Set overwrites setting with what the driver granted.
	Set(port string, setting *unix.HwTstampConfig) error
	// ReadClock reads a NIC's clock several times, each between two readings of the system's.
	ReadClock(index int) (*unix.PtpSysOffsetExtended, error)
}

// Linux is the running kernel.
type Linux struct{}

// Abilities is ETHTOOL_GET_TS_INFO.
func (Linux) Abilities(port string) (*unix.EthtoolTsInfo, error) {
	return withSocket(func(fd int) (*unix.EthtoolTsInfo, error) { return unix.IoctlGetEthtoolTsInfo(fd, port) })
}

// Setting is SIOCGHWTSTAMP.
func (Linux) Setting(port string) (*unix.HwTstampConfig, error) {
	return withSocket(func(fd int) (*unix.HwTstampConfig, error) { return unix.IoctlGetHwTstamp(fd, port) })
}

// Set is SIOCSHWTSTAMP.
func (Linux) Set(port string, setting *unix.HwTstampConfig) error {
	_, err := withSocket(func(fd int) (any, error) { return nil, unix.IoctlSetHwTstamp(fd, port, setting) })
	return err
}

// ReadClock is PTP_SYS_OFFSET_EXTENDED.
func (Linux) ReadClock(index int) (*unix.PtpSysOffsetExtended, error) {
	const readings = 5
	clock, err := os.Open(fmt.Sprintf("/dev/ptp%d", index))
	if err != nil {
		return nil, err
	}
	defer clock.Close()
	return unix.IoctlPtpSysOffsetExtended(int(clock.Fd()), readings)
}

func withSocket[T any](ioctl func(fd int) (T, error)) (result T, err error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return result, os.NewSyscallError("socket", err)
	}
	defer unix.Close(fd)
	return ioctl(fd)
}
