package bench

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// forwardingRateRun is the command that measures IPv4's forwarding rate on the default bed.
func forwardingRateRun(b *testing.B, dir, overrides string) string {
	return fmt.Sprintf("%s run --out %s --set measure=forwarding-rate --set families=4 %s >/dev/null 2>&1", testenv.Binary(b), dir, overrides)
}

func BenchmarkXDPTableAgainstKernel(b *testing.B) {
	const target = 2
	testenv.NeedRoot(b)
	dir := filepath.Join(b.TempDir(), "run")
	testenv.Shell(b, forwardingRateRun(b, dir, "--set throughput.overload_duration=1s --set tables="+fullViewFile(b)))

	var rows []struct {
		Path, Status, Reason string
		Value                float64
		TesterCeiling        float64 `json:"tester_ceiling"`
	}
	if err := json.Unmarshal([]byte(testenv.Shell(b, testenv.Binary(b)+" export "+dir)), &rows); err != nil {
		b.Fatal(err)
	}
	rates := map[string]float64{}
	for _, row := range rows {
		if rates[row.Path] = row.Value; row.Status != "ok" || row.Value >= row.TesterCeiling {
			b.Errorf("%s: %.0f frames a second, and the tester alone does %.0f: %s %s", row.Path, row.Value, row.TesterCeiling, row.Status, row.Reason)
		}
		b.ReportMetric(row.Value/1e6, row.Path+"-Mpps")
		b.ReportMetric(row.TesterCeiling/1e6, "tester-Mpps")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rates["xdp-fib"]/rates["kernel"], "xdp-fib/kernel")
	b.ReportMetric(rates["xdp-table"]/rates["kernel"], "xdp-table/kernel")
	if rates["xdp-table"] < target*rates["kernel"] {
		b.Errorf("xdp-table forwards %.2f times as many frames as the kernel; the target is %d", rates["xdp-table"]/rates["kernel"], target)
	}
}

// BenchmarkProfileOfEachPath shows that the default bed is fair: only the kernel path
// handles socket buffers, and no path copies a frame.
func BenchmarkProfileOfEachPath(b *testing.B) {
	testenv.NeedRoot(b)
	testenv.NeedPrograms(b, "perf")
	table := fullViewFile(b)
	for _, path := range []string{"kernel", "xdp-fib", "xdp-table"} {
		b.Run(path, func(b *testing.B) {
			dir := b.TempDir()
			run := forwardingRateRun(b, dir+"/run", fmt.Sprintf("--set rounds=1 --set throughput.overload_duration=3s --set paths=%s --set tables=%s", path, table))
			stacks := testenv.Shell(b, fmt.Sprintf("perf record -q -a -g -e cpu-clock -F 2000 -o %s/perf -- %s; perf script -i %[1]s/perf -F ip,sym 2>/dev/null", dir, run))

			percent := func(functions string) float64 {
				pattern, all, with := regexp.MustCompile(functions), 0.0, 0.0
				for stack := range strings.SplitSeq(stacks, "\n\n") {
					if strings.Contains(stack, "napi_threaded_poll") { // the router's thread
						if all++; pattern.MatchString(stack) {
							with++
						}
					}
				}
				if all < 1000 {
					b.Fatalf("%.0f samples of the router's thread", all)
				}
				return 100 * with / all
			}
			buffers, copies := percent(`_skb|skb_`), percent(`skb_pp_cow_data|skb_copy|pskb_expand_head|veth_convert_skb|xdpf_clone`)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(buffers, "skb-%")
			b.ReportMetric(copies, "copy-%")
			b.ReportMetric(percent(`fib_table_lookup|forward_by_table`), "lookup-%")
			b.ReportMetric(percent(`net_rx_action`), "tester-%") // its port is polled in a softirq
			if copies > 1 || path == "kernel" && buffers < 50 || path != "kernel" && buffers > 1 {
				b.Errorf("%.1f%% of the router's time is spent on socket buffers, and %.1f%% on copies", buffers, copies)
			}
		})
	}
}
