package sweep

import (
	"context"
	"fmt"
	"math"
	"time"

	"genbound/graph"
	"genbound/internal/bench"
	"genbound/internal/plan"
)

const (
	// largestTimedBatch fills a CPU or a GPU, so that time is linear in the batch from there on.
	largestTimedBatch = 2048
	// forwardShare is what evaluating an example costs beside training on it.
	forwardShare = 0.4
)

// marginPasses is an epoch's cost in passes over the training set: its tries, each with an evaluation, and
// the KKT residuals. The loss-based rate settles at two rollbacks to an epoch.
var marginPasses = map[string]float64{"constant": 1 + forwardShare + 1, "loss-based": 3*(1+forwardShare) + 1}

// Estimate is the seconds that the runs still need on one device, from a glance at each model's step
// for each power of two of the batch. It needs [Sweep.Check] first.
func Estimate(ctx context.Context, device plan.Device, runs []*Run) (seconds float64, err error) {
	type workload struct {
		spec      graph.Spec
		magnitude int
	}
	perExample := map[workload]float64{}
	for _, r := range runs {
		s := r.Settings
		batch := min(int(s.Batch), largestTimedBatch)
		w := workload{r.job.Spec, math.Ilogb(float64(batch))}
		if perExample[w] == 0 {
			step, err := bench.Glance(ctx, device, r.job.Spec, r.job.Model, batch)
			if err != nil {
				return 0, err
			}
			perExample[w] = step.Seconds() / float64(batch)
		}
		state, _ := r.State()
		steps, tests := float64(s.Steps-state.Step), r.job.TestCount()
		if s.Margin != nil {
			seconds += perExample[w] * steps * float64(s.N) * marginPasses[s.Margin.Schedule]
			continue
		}
		evaluated := (1 + steps/float64(s.EvalEvery)) * float64(int(s.N)+tests)
		seconds += perExample[w] * (steps*float64(int(s.Batch)+s.Train.ProbeCount(tests)+2*int(min(s.Train.Twins,
			s.Batch))) + forwardShare*evaluated)
	}
	return seconds, nil
}

// Roughly is a time to about two digits.
func Roughly(seconds float64) string {
	switch hours := seconds / time.Hour.Seconds(); {
	case hours >= 48:
		return fmt.Sprintf("%.1f days", hours/24)
	case hours >= 1.5:
		return fmt.Sprintf("%.1f hours", hours)
	case seconds >= 100:
		return fmt.Sprintf("%.0f minutes", seconds/60)
	}
	return fmt.Sprintf("%.0f s", max(1, seconds))
}
