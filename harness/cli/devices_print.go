package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/testbed"
)

func printSurveys(w io.Writer, hosts []survey) {
	for i, host := range hosts {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, testbed.HostName(host.Host))
		if host.Error != "" {
			fmt.Fprintln(w, "  cannot be reached:", host.Error)
		} else if len(host.Ports) == 0 {
			fmt.Fprintln(w, "  has no Ethernet port")
		}
		for _, port := range host.Ports {
			printPort(w, port)
		}
	}
}

func printPort(w io.Writer, p agent.SurveyedPort) {
	line := func(name, text string) {
		if text != "" {
			fmt.Fprintf(w, "    %-16s %s\n", name, strings.TrimSpace(text))
		}
	}
	fmt.Fprintln(w, " ", p.Name)
	line("refused", p.Refused)
	if p.Driver == "" {
		return
	}
	line("driver", p.Driver+" "+p.Bus)
	line("firmware", p.Firmware)
	line("mode", p.Mode)
	if p.NUMANode >= 0 {
		line("NUMA node", fmt.Sprint(p.NUMANode))
	}
	if p.RXQueues > 0 {
		line("queues", fmt.Sprintf("%d rx, %d tx", p.RXQueues, p.TXQueues))
	}
	stamps := fmt.Sprintf("tx %s, rx %s", p.Timestamps.TX, p.Timestamps.RX)
	if p.Timestamps.PHC >= 0 {
		stamps += fmt.Sprintf(", clock ptp%d", p.Timestamps.PHC)
	}
	line("timestamps", stamps)
	line("devlink", describeDevlink(p))
	for _, v := range p.Paths {
		line(v.Path, fmt.Sprintf("%-5s  %s", v.Can, v.Reason))
	}
}

func describeDevlink(p agent.SurveyedPort) string {
	d := p.Devlink
	if d == nil {
		return ""
	}
	text := d.Device
	if psid := d.Fixed["fw.psid"]; psid != "" {
		text += ", PSID " + psid
	}
	if d.Eswitch != "" {
		text += ", eswitch " + d.Eswitch
	}
	if p.MovesWhole {
		text += "; a run reloads it into the router's namespace"
	}
	return text
}
