package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

const searchThroughRouter = sendThroughRouter + "--search "

// limitRouter takes away the bed's steady loss, and lets so many 64-byte frames a second through.
func limitRouter(t *testing.T, pps int) {
	t.Helper()
	testenv.Shell(t, "ip netns exec router nft flush ruleset")
	if pps > 0 { // with room for 20 ms of them
		testenv.Shell(t, fmt.Sprintf("tc -n router qdisc replace dev out root tbf rate %dbit burst %d limit %d", pps*60*8, pps*9/10, pps*3/10))
	}
}

func TestSearchFindsAKnownLimit(t *testing.T) {
	testenv.NeedPrograms(t, "tc")
	inSendBed(t, func(t *testing.T, bed sendBed) {
		for _, limit := range []int{10_000, 25_000} {
			limitRouter(t, limit)
			start := time.Now()
			got := bed.json(0, searchThroughRouter, map[string]string{"pdr_line_share": "<nil>"})
			t.Logf("limit %d: %s, NDR %v to %v, PDR %v to %v, %d trials in %.1f s %v", limit, got["status"], got["ndr"], got["ndr_upper"],
				got["pdr"], got["pdr_upper"], len(got["trials"].([]any)), time.Since(start).Seconds(), got["findings"])

			// On a busy machine a search may end too low, but only if it says that its sender was held up.
			heldUp := got["status"] == "generator-limited"
			for _, key := range []string{"ndr", "pdr"} {
				rate := got[key].(float64)
				if share := rate / float64(limit); share > 1.03 || share < 0.97 && !heldUp {
					t.Errorf("%s is %v, not within 3%% of %d", key, rate, limit)
				}
				if bits := got[key+"_bps"]; bits != rate*(64+20)*8 {
					t.Errorf("%v frames a second are not %v bit/s", rate, bits)
				}
			}
		}
	})
}

func TestSearchNeverPassesALimitOffAsTheRouters(t *testing.T) {
	inSendBed(t, func(t *testing.T, bed sendBed) {
		const short = searchThroughRouter + "--duration 200ms --drain 20ms "
		bed.json(0, short+"--max-rate 2000", map[string]string{"ndr": "0", "pdr": "0"}) // it loses a tenth
		bed.json(1, short+"--gateway-mac 02:00:00:00:00:99", map[string]string{"status": "invalid", "ndr": "<nil>", "pdr": "<nil>"})

		limitRouter(t, 0) // and it forwards on the sender's core
		atLeast := map[string]string{"status": "generator-limited", "at_least": "true", "ndr_upper": "<nil>", "pdr_upper": "<nil>"}
		if got := bed.json(0, short, atLeast); got["ndr"].(float64) < 1000 {
			t.Errorf("NDR is at least %v", got["ndr"])
		}
		if got := bed.json(0, short+"--max-rate 2000", atLeast); got["pdr"].(float64) > 2000 {
			t.Errorf("PDR is at least %v", got["pdr"])
		}
		if out, _ := bed.run(0, short+"--max-rate 2000"); strings.Count(out, "at least") != 2 {
			t.Errorf("want both rates shown as bounds:\n%s", out)
		}
	})
}

func TestSearchRefusesBadInput(t *testing.T) {
	inSendBed(t, func(t *testing.T, bed sendBed) {
		for args, want := range map[string]string{
			sendThroughRouter + "--max-rate 5":         "add --search",
			searchThroughRouter + "--rate 5":           "does not go with --search",
			searchThroughRouter + "--max-rate 0":       "--max-rate is 0",
			searchThroughRouter + "--max-rate NaN":     `"NaN" is not a rate`,
			searchThroughRouter + "--exceed-ratio 100": "--exceed-ratio is 100",
			searchThroughRouter + "--duration-sum -1s": "--duration-sum is -1s",
			searchThroughRouter + "--width 0":          "--width is 0",
			searchThroughRouter + "--partial-loss 100": "--partial-loss is 100",
			searchThroughRouter + "--duration -1s":     "the duration is -1s",
			searchThroughRouter + "--tx eth9":          `no port "eth9"`,
		} {
			if stdout, stderr := bed.run(exitBadInput, args); stdout != "" || !strings.Contains(stderr, want) {
				t.Errorf("%s:\n%s%swant %q", args, stdout, stderr, want)
			}
		}
	})
}
