package harness

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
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
	return agent.CheckPath.Call(ctx, c.station.Agent, agent.CheckRequest{Path: c.Path, Family: routes.Family(c.Family), Churn: true})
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
	if broken := c.station.change(func() error { return agent.EndChurn.Call(ctx, c.station.Agent, updates) }); broken != nil {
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
	before, err := agent.Read.Call(ctx, router, agent.ReadRequest{Path: c.Path})
	if err != nil {
		return err
	}
	if r.clocks.before, err = compareClocks(ctx, clockOf(router), clockOf(v.bed.Tester)); err != nil {
		return err
	}
	if err := v.churnUnderTraffic(ctx, c, updates, r); err != nil {
		return err
	}
	if r.clocks.after, err = compareClocks(ctx, clockOf(router), clockOf(v.bed.Tester)); err != nil {
		return err
	}
	after, err := agent.Read.Call(ctx, router, agent.ReadRequest{Path: c.Path})
	r.counted = after.Counters.Since(before.Counters)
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
	if err := agent.StartWatch.Call(ctx, v.bed.Tester, request); err != nil {
		return err
	}
	if r.updates, err = agent.Churn.Call(ctx, c.station.Agent, agent.ChurnRequest{Churn: updates, Limit: limit}); err != nil {
		_, _ = agent.EndWatch.Call(ctx, v.bed.Tester, 0) // only stops the frames
		return err
	}
	r.frames, err = agent.EndWatch.Call(ctx, v.bed.Tester, grace)
	return err
}
