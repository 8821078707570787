// Fwdbench measures how fast a router forwards a route table, by which path,
// and keeps the evidence. Run "fwdbench --help" or see the README.
package main

import (
	"os"

	"github.com/fwdbench/fwdbench/harness/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
