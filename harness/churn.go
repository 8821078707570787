package harness

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/profiles"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// maxChurnFrames keeps the tester's stamps of one trial within a gigabyte.
const maxChurnFrames = 20_000_000

var churnMethod = method{
	measure: result.Churn,
	cells: func(p *profiles.Profile, workload cell, paths []string) []*cell {
		return onEachPath(p, workload, paths, "churn/")
	},
	check:   (*visit).checkChurn,
	ready:   (*visit).activatePath,
	sit:     (*visit).churn,
	seconds: func(p *profiles.Profile, c *cell, _ pace) float64 { return churnTime(p, c).Seconds() + 0.5 },
	alone:   true,
}

// churnTime is how long the updates of one trial should take.
func churnTime(p *profiles.Profile, c *cell) time.Duration {
	return time.Duration(2*max(churnCount(c, p.Churn.Share), 0)) * time.Second / time.Duration(p.Churn.Rate)
}

func (v *visit) checkChurn(ctx context.Context, c *cell) error {
	switch length := churnTime(&v.profile, c); {
	case v.profile.CountInstructions:
		return unsupported("churn needs a rate, and a guest that counts instructions has no clock to keep one by")
	case length.Seconds()*float64(v.profile.ProbeRate) > maxChurnFrames:
		return unsupported(fmt.Sprintf("a trial of %v would take over %d frames; lower churn.share or probe_rate, or raise churn.rate",
			length.Round(time.Second), maxChurnFrames))
	}
	if err := c.station.Agent.Path(c.Path).CheckChurn(ctx); err != nil {
		return err
	}
	return v.checkPath(ctx, c)
}

// A churnRound is all that was seen of one trial.
type churnRound struct {
	*churnChoice
	updates offload.Churned
	frames  trafficgen.Watched
	clocks  clocks
	counted offload.Counters
}

// churn changes routes under traffic, and then puts the table back.
func (v *visit) churn(ctx context.Context, s sitting, _ int) ([]result.Trial, error) {
	c := s[0]
	choice, err := chooseChurn(c, v.profile.Churn.Share, uint64(v.profile.Seed))
	if err != nil {
		return nil, err
	}
	if err := v.warmUp(ctx, s); err != nil {
		return nil, fmt.Errorf("warming up: %w", err)
	}
	updates := offload.Churn{Routes: choice.routes, Rate: float64(v.profile.Churn.Rate)}
	round := churnRound{churnChoice: choice}
	err = v.observeChurn(ctx, c, updates, &round)
	if broken := c.station.change(func() error { return c.station.Agent.Path(c.Path).EndChurn(ctx, updates) }); broken != nil {
		err = cmp.Or(err, fmt.Errorf("putting the table back: %w", broken))
	}
	if err != nil {
		return nil, err
	}
	return []result.Trial{round.judge(c.Path)}, nil
}

// observeChurn reads counters and clocks on both sides of the updates.
func (v *visit) observeChurn(ctx context.Context, c *cell, updates offload.Churn, r *churnRound) error {
	router := c.station.Agent
	before, err := router.Path(c.Path).Counters(ctx)
	if err != nil {
		return err
	}
	if r.clocks.before, err = compareClocks(ctx, router.Clock, v.bed.Tester.Clock); err != nil {
		return err
	}
	if err := v.churnUnderTraffic(ctx, c, updates, r); err != nil {
		return err
	}
	if r.clocks.after, err = compareClocks(ctx, router.Clock, v.bed.Tester.Clock); err != nil {
		return err
	}
	after, err := router.Path(c.Path).Counters(ctx)
	r.counted = after.Since(before)
	return err
}

func (v *visit) churnUnderTraffic(ctx context.Context, c *cell, updates offload.Churn, r *churnRound) (err error) {
	// A router that cannot keep the rate is a result, up to a point.
	limit, grace := 10*churnTime(&v.profile, c)+time.Minute, time.Duration(v.profile.Churn.Timeout)*time.Second
	request := agent.WatchRequest{
		Frames: c.frames(r.untouched), Changes: r.changes,
		Rate: float64(v.profile.ProbeRate), Limit: limit + grace + time.Minute,
	}
	if cpu := v.profile.Tuning.TesterCPU; cpu != nil {
		request.CPUs = []int{*cpu}
	}
	if err := v.bed.Tester.StartWatch(ctx, request); err != nil {
		return err
	}
	if r.updates, err = c.station.Agent.Path(c.Path).Churn(ctx, updates, limit); err != nil {
		_, _ = v.bed.Tester.EndWatch(ctx, 0) // only stops the frames
		return err
	}
	r.frames, err = v.bed.Tester.EndWatch(ctx, grace)
	return err
}
