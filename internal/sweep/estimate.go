package sweep

import (
	"context"
	"fmt"
	"math"
	"time"

	"genbound/internal/bench"
	"genbound/internal/network"
	"genbound/internal/plan"
)

const (
	// largestTimedBatch fills a CPU or a GPU, so that time is linear in the batch from there on.
	largestTimedBatch = 2048
	// forwardShare is what evaluating an example costs beside training on it.
	forwardShare = 0.4
)

// Estimate is the seconds that the runs still need on one device, from a glance at each model's step
// for each power of two of the batch. It needs [Sweep.Check] first.
func Estimate(ctx context.Context, device plan.Device, runs []*Run) (seconds float64, err error) {
	type workload struct {
		model     *network.Network
		magnitude int
	}
	perExample := map[workload]float64{}
	for _, r := range runs {
		state, _ := r.State()
		cost := r.spec.Cost(state.Step)
		batch := min(cost.Batch, largestTimedBatch)
		w := workload{r.spec.Model, math.Ilogb(float64(batch))}
		if perExample[w] == 0 {
			step, err := bench.Glance(ctx, device, w.model, batch)
			if err != nil {
				return 0, err
			}
			perExample[w] = step.Seconds() / float64(batch)
		}
		seconds += perExample[w] * (cost.Gradients + forwardShare*cost.Evaluations)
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
