package install

import (
	"github.com/fwdbench/fwdbench/harness/internal/report/page"
)

// Section has the plain table.
var Section = &page.Section{Title: "Installing the table"}
