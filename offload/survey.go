package offload

import (
	"errors"
	"fmt"

	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/devlink"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// Capabilities are what a port can do, as far as asking can tell.
type Capabilities struct {
	Mode       string     `json:"mode,omitempty"` // such as a BlueField's
	Timestamps Timestamps `json:"timestamps"`
	Devlink    *Identity  `json:"devlink,omitempty"`
	Paths      []Verdict  `json:"paths"`
}

// Timestamps say where a port's frames can be stamped.
type Timestamps struct {
	TX  string `json:"tx"`  // "hardware", "software" or "none"
	RX  string `json:"rx"`  // "hardware" for any frame, "hardware-ptp" for PTP's alone, or "software"
	PHC int    `json:"phc"` // the index of its clock, or -1
}

// An Identity is a port's devlink device, with the settings that a profile can change.
type Identity struct {
	Device string `json:"device"`
	devlink.Info
	devlink.Settings
}

// A Verdict says whether a port can take a path.
type Verdict struct {
	Path   string `json:"path"`
	Can    string `json:"can"`              // "yes", "no", or "maybe" where only trying would tell
	Reason string `json:"reason,omitempty"` // why not, or on what terms
}

// Survey asks a port of this namespace what it can do. It changes nothing and
// sends nothing, so Path.Check, which tries, has the last word.
func Survey(port string) (Capabilities, error) {
	r, err := inspect(Ports{Ingress: port, Egress: port})
	if err != nil {
		return Capabilities{}, err
	}
	defer r.Close()
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return Capabilities{}, err
	}
	defer tool.Close()

	c := Capabilities{Mode: r.driver.mode(), Timestamps: surveyTimestamps(tool, port), Devlink: r.devlink.identity()}
	for _, kind := range kinds {
		if kind.External {
			continue
		}
		var v Verdict
		if kind.survey != nil {
			v = kind.survey(r)
		} else {
			v = r.surveyFamilies(kind.open(r, PathSpec{Name: kind.Name, Kind: kind.Name}).Check)
		}
		v.Path = kind.Name
		c.Paths = append(c.Paths, v)
	}
	return c, nil
}

func yes(terms string) Verdict { return Verdict{Can: "yes", Reason: terms} }
func no(why string) Verdict    { return Verdict{Can: "no", Reason: why} }
func maybe(why string) Verdict { return Verdict{Can: "maybe", Reason: why} }

func (r *Router) surveyFamilies(check func(routes.Family) error) Verdict {
	if err := check(routes.IPv4); err != nil {
		return no(err.Error())
	}
	if err := check(routes.IPv6); err != nil {
		return yes("IPv4 only: " + err.Error())
	}
	return yes("")
}

func (r *Router) surveyXDP() Verdict {
	native, err := canRedirectByXDP(r.ports.Ingress)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return yes("native or generic: kernels before 6.3 do not tell")
	case err != nil:
		return maybe(err.Error())
	case native:
		return yes("native")
	}
	return yes("generic only: the driver has no native XDP that redirects")
}

func (r *Router) surveyFlower() Verdict {
	terms, err := r.driver.checkFlower()
	if err != nil {
		return no(err.Error())
	}
	if offload, err := r.tcOffload(); err == nil && !offload.Available && !offload.Active {
		return no(fmt.Sprintf("the %s driver has no hw-tc-offload", r.device.Driver))
	}
	if software := surveyFlowerModules(); software.Can == "no" {
		return software
	}
	if terms == "" {
		return maybe("it has hw-tc-offload, but only a run tells whether it takes rules that route")
	}
	return yes(terms)
}

func surveyTimestamps(tool *ethtool.Ethtool, port string) Timestamps {
	t := Timestamps{TX: "none", RX: "software", PHC: -1}
	info, err := tool.GetTimestampingInformation(port)
	if err != nil {
		return t
	}
	t.PHC = int(info.PhcIndex)
	switch {
	case info.SoTimestamping&unix.SOF_TIMESTAMPING_TX_HARDWARE != 0:
		t.TX = "hardware"
	case info.SoTimestamping&unix.SOF_TIMESTAMPING_TX_SOFTWARE != 0:
		t.TX = "software"
	}
	switch {
	case info.SoTimestamping&unix.SOF_TIMESTAMPING_RX_HARDWARE == 0:
	case info.RxFilters&(1<<unix.HWTSTAMP_FILTER_ALL) != 0:
		t.RX = "hardware"
	default:
		t.RX = "hardware-ptp"
	}
	return t
}

// identity holds whatever the driver answers.
func (d *devlinkDevice) identity() *Identity {
	if d == nil {
		return nil
	}
	info, _ := d.Info(d.handle)
	settings, _ := d.Settings(d.handle)
	return &Identity{d.handle.String(), info, settings}
}
