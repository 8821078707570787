package bench

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// BenchmarkSearchAgainstBisection looks for NDR and PDR of a router that tbf
// limits, with "send --search" and with a plain binary search for each, to the
// same width and with the same final trials, of which one decides. Only the time of trials counts.
func BenchmarkSearchAgainstBisection(b *testing.B) {
	const (
		maxRate, width = 100_000, 0.005
		trial          = time.Second
		target         = 0.5
	)
	fwdbench := testenv.Binary(b)
	testenv.NeedPrograms(b, "tc")
	testenv.IsolateBenchmark(b, func(b *testing.B) {
		limitedRouter(b)
		send := func(answer any, flags string) {
			out := testenv.Shell(b, fmt.Sprintf("%s send --tx left --rx right --gateway-mac 02:00:00:00:00:01 --to 198.19.0.0/16 "+
				"--duration %v --drain 50ms --json %s 2>/dev/null", fwdbench, trial, flags))
			if err := json.Unmarshal([]byte(out), answer); err != nil {
				b.Fatal(err)
			}
		}

		var found struct {
			NDR, PDR float64
			Trials   []struct{ Duration time.Duration }
		}
		send(&found, fmt.Sprintf("--search --exceed-ratio 0 --max-rate %d --width %v", maxRate, 100*width))
		var ours, bisection time.Duration
		for _, t := range found.Trials {
			ours += t.Duration
		}

		bisect := func(lossRatio float64) (lower float64) {
			for upper, rate := float64(maxRate), float64(maxRate); lower < upper*(1-width) && upper > 100; rate = (lower + upper) / 2 {
				var frames struct{ Sent, Lost float64 }
				send(&frames, fmt.Sprintf("--rate %f", rate))
				if bisection += trial; frames.Lost <= lossRatio*frames.Sent {
					lower = rate
				} else {
					upper = rate
				}
			}
			return lower
		}
		b.Logf("NDR %.0f and PDR %.0f pps in %v; by bisection %.0f and %.0f", found.NDR, found.PDR, ours, bisect(0), bisect(0.005))

		share := ours.Seconds() / bisection.Seconds()
		b.ReportMetric(ours.Seconds(), "s/search")
		b.ReportMetric(bisection.Seconds(), "s/bisection")
		b.ReportMetric(share, "x-bisection")
		if share > target {
			b.Errorf("the search took %.2f of bisection's trial time; the target is %v", share, target)
		}
	})
}

// limitedRouter forwards 25,000 frames of 64 bytes a second from left to right.
func limitedRouter(b *testing.B) {
	testenv.Shell(b, `
		ip netns add router
		ip link add left up type veth peer name in address 02:00:00:00:00:01 netns router
		ip link add right up type veth peer name out netns router
		ip netns exec router sh -ec '
			echo 1 > /proc/sys/net/ipv4/ip_forward
			ip link set in up; ip address add 198.18.0.1/24 dev in
			ip link set out up; ip address add 198.18.1.1/24 dev out
			ip neighbour add 198.18.1.2 lladdr 02:00:00:00:00:0b dev out
			ip route add 198.19.0.0/16 via 198.18.1.2
			tc qdisc add dev out root tbf rate 12000kbit burst 22500 limit 7500
			for try in $(seq 300); do [ $(ip link show | grep -c "state UP") = 2 ] && break; sleep 0.01; done'`)
}
