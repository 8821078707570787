package offload

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mdlayher/genetlink"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// From linux/netdev.h.
const (
	netdevGet         = 1
	netdevIfindex     = 1
	netdevXDPFeatures = 3
	xdpRedirects      = 1<<0 | 1<<1 // NETDEV_XDP_ACT_BASIC and _REDIRECT
)

// canRedirectByXDP asks what the port's driver declares.
func canRedirectByXDP(port string) (bool, error) {
	link, err := net.InterfaceByName(port)
	if err != nil {
		return false, err
	}
	conn, err := genetlink.Dial(nil)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	family, err := conn.GetFamily("netdev")
	if errors.Is(err, fs.ErrNotExist) {
		return false, errors.ErrUnsupported
	} else if err != nil {
		return false, err
	}

	request := netlink.NewAttributeEncoder()
	request.Uint32(netdevIfindex, uint32(link.Index))
	data, _ := request.Encode() // a number cannot fail
	message := genetlink.Message{Header: genetlink.Header{Command: netdevGet, Version: family.Version}, Data: data}
	answers, err := conn.Execute(message, family.ID, netlink.Request)
	if err != nil || len(answers) == 0 {
		return false, fmt.Errorf("asking %s for its XDP features: %w", port, err)
	}
	answer, err := netlink.NewAttributeDecoder(answers[0].Data)
	if err != nil {
		return false, err
	}
	for answer.Next() {
		if answer.Type() == netdevXDPFeatures {
			return answer.Uint64()&xdpRedirects == xdpRedirects, answer.Err()
		}
	}
	return false, answer.Err()
}

// flowerModules each have a function by which they show in a kernel that has them built in.
var flowerModules = map[string]string{
	"sch_ingress": "ingress_init", "cls_flower": "fl_classify", "act_gact": "tcf_gact_act",
	"act_pedit": "tcf_pedit_act", "act_csum": "tcf_csum_act", "act_mirred": "tcf_mirred_act",
}

// surveyFlowerModules looks for the modules without having any loaded.
var surveyFlowerModules = sync.OnceValue(func() Verdict {
	var system unix.Utsname
	_ = unix.Uname(&system) // it cannot fail
	dir := filepath.Join("/lib/modules", unix.ByteSliceToString(system.Release[:]))
	loadable, _ := os.ReadFile(filepath.Join(dir, "modules.dep")) // a kernel may have no modules
	symbols := sync.OnceValue(func() []byte { b, _ := os.ReadFile("/proc/kallsyms"); return b })

	var missing []string
	for module, function := range flowerModules {
		_, err := os.Stat("/sys/module/" + module)
		if err != nil && !bytes.Contains(loadable, []byte("/"+module+".ko")) && !bytes.Contains(symbols(), []byte(" "+function+"\n")) {
			missing = append(missing, module)
		}
	}
	slices.Sort(missing)
	switch {
	case missing == nil:
		return yes("")
	case len(symbols()) == 0:
		return maybe("the kernel does not show whether it has " + strings.Join(missing, ", "))
	}
	return no("the kernel lacks " + strings.Join(missing, ", "))
})
