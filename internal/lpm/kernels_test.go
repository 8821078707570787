package lpm_test // package guest imports this one, by way of kmod

import (
	"testing"

	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/internal/guest/guesttest"
	"github.com/fwdbench/fwdbench/internal/lpm"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestAllKernelsAcceptTheLookups(t *testing.T) {
	testenv.NeedAllKernels(t)
	for _, kernel := range []string{"5.10", "6.1", "6.12", "7.3"} {
		t.Run(kernel, func(t *testing.T) {
			guesttest.Run(t, kernel, guest.Machine{Cmdline: "FWDBENCH_ALL_KERNELS=1"}, func(t *testing.T) {
				lpm.AgreeOn(t, "synthetic:full-view:5000", 200)
			})
		})
	}
}
