package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/trafficgen"
)

func calibrateCommand() *cobra.Command {
	var f testerFlags
	cmd := &cobra.Command{
		Use:   "calibrate --tx IF --rx IF",
		Short: "Measure the tester's own latency floor and highest rate",
		Long: `Calibrate measures the tester with a cable straight from one port to the other.
It stores the result in the user's cache directory, and "fwdbench send" on the
same ports shows it beside its own figures. It is never subtracted from them.`,
		Example: `  fwdbench calibrate --tx eth1 --rx eth2
  fwdbench calibrate --tx eth1 --rx eth2 --engine xdp --queues 4 --flows 1024 --duration 10s`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runCalibrate(cmd, &f) },
	}
	f.register(cmd)
	cmd.Flags().DurationVar(&f.plan.Duration, "duration", 2*time.Second, "time to send at full speed")
	return cmd
}

func runCalibrate(cmd *cobra.Command, f *testerFlags) error {
	if f.config.TX == "" {
		return inputError{errors.New("--tx is required: the port to send on")}
	}
	f.config.RX = cmp.Or(f.config.RX, f.config.TX)
	measured, err := trafficgen.Calibrate(cmd.Context(), f.config, f.plan)
	if err != nil {
		return generatorError(err)
	}
	c := storedCalibration{
		TX: f.config.TX, RX: f.config.RX, Time: time.Now().Truncate(time.Second),
		Calibration: measured, latencyFigures: newLatencyFigures(measured.Floor),
	}

	if f.asJSON {
		err = printJSON(cmd.OutOrStdout(), c)
	} else {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "floor    %s\nceiling  %.0f pps\nwith     %s\n", c.latencyFigures, c.Ceiling, c.conditions())
	}
	if storeErr := c.store(); storeErr != nil {
		return fmt.Errorf("storing the calibration: %w", storeErr)
	}
	return err
}

// A storedCalibration is the latest one of a pair of ports.
type storedCalibration struct {
	TX   string    `json:"tx"`
	RX   string    `json:"rx"`
	Time time.Time `json:"time"`
	trafficgen.Calibration
	latencyFigures // of the floor
}

func (c storedCalibration) conditions() string {
	return fmt.Sprintf("%d bytes, %s engine, %d queue(s), %s timestamps", c.FrameSize, c.Engine, c.Queues, c.Timestamps)
}

func (c storedCalibration) brief() string {
	floor := "unknown"
	if c.P50 != nil {
		floor = time.Duration(*c.P50).String()
	}
	return fmt.Sprintf("floor %s (not subtracted), ceiling %.0f pps; calibrated %s with %s",
		floor, c.Ceiling, c.Time.Format(time.DateOnly), c.conditions())
}

func calibrationFile(tx, rx string) (string, error) {
	cache, err := os.UserCacheDir()
	// The kernel allows neither a slash nor a colon in the name of a port.
	return filepath.Join(cache, "fwdbench", "calibration", tx+":"+rx+".json"), err
}

func (c storedCalibration) store() error {
	file, err := calibrationFile(c.TX, c.RX)
	if err != nil {
		return err
	}
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o644)
}

// loadCalibration returns nil for ports that were never calibrated.
func loadCalibration(config trafficgen.Config) (*storedCalibration, error) {
	file, err := calibrationFile(config.TX, config.RX)
	if err != nil {
		return nil, nil //nolint:nilerr // without a cache directory nothing can have been stored
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var c storedCalibration
	if err := json.Unmarshal(data, &c); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return &c, nil
}
