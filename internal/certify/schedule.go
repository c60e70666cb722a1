package certify

import (
	"math"

	"genbound/bounds"
	"genbound/internal/plan"
)

// schedule is a run's length. Its first steps only plan, and most of those also learn the scales. Each later step plans
// once more, and then commits.
type schedule int64

// planning is the number of steps that commit nothing.
func (s schedule) planning() int64 { return int64(s) * 3 / 10 }

// learning is the number of steps that learn the scales.
func (s schedule) learning() int64 { return s.planning() * 4 / 5 }

// remaining is v, the share of the prior's variance that is still to come after a step. The last step commits the
// hundredth that is left.
func (s schedule) remaining(step int64) float64 {
	if step == int64(s) {
		return 0
	}
	progress := float64(max(0, step-s.planning())) / float64(int64(s)-s.planning())
	return (1 - 0.9*progress) * (1 - 0.9*progress)
}

// fill sets the scalars of a step, which is counted from 1. Adam's rate falls to the given one during the planning.
func (s schedule) fill(scalars []float32, step int64, rate, natsPerError float64) {
	if step <= s.planning() {
		rate += 0.09 * (1 - float64(step-1)/float64(s.planning()))
	}
	unbiased := 1 / (1 - math.Pow(plan.FirstDecay, float64(step)))
	scalars[plan.RootRemaining] = float32(math.Sqrt(s.remaining(step - 1)))
	scalars[plan.RootShare] = float32(math.Sqrt(1 - s.remaining(step)/s.remaining(step-1)))
	scalars[plan.NatsPerError] = float32(natsPerError)
	scalars[plan.PlanRate], scalars[plan.ScaleRate] = float32(rate*unbiased), float32(0.02*unbiased)
	scalars[plan.Correction] = float32(1 / math.Sqrt(1-math.Pow(plan.SecondDecay, float64(step))))
}

// natsPerError is β: how many nats raise the certificate as much as one more error among the n examples does. For an
// error rate q and a certificate p, that is ln(p(1 − q)/(q(1 − p))).
func natsPerError(errorRate, nats float64, n int) float64 {
	errors := max(1, math.Round(min(errorRate, 0.5)*float64(n)))
	q, p := errors/float64(n), min(bounds.Certificate(int(errors), n, max(nats, 0), bounds.DefaultDelta), 0.9)
	return min(max(math.Log(p*(1-q)/(q*(1-p))), 0.01), 3)
}
