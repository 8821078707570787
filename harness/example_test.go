package harness_test

import (
	"fmt"
	"log"

	"github.com/fwdbench/fwdbench/harness"
	"github.com/fwdbench/fwdbench/harness/result"
)

func ExampleRows() {
	run, err := result.Read("result/testdata/format-1")
	if err != nil {
		log.Fatal(err)
	}
	rows, err := harness.Rows(run)
	if err != nil {
		log.Fatal(err)
	}
	row := rows[0]
	fmt.Println(row.Cell, row.Metric, *row.Value, row.Unit)
	// Output: veth/6.12/kernel/synthetic:full-view/ipv4/random/64B latency_p50 79359 ns
}
