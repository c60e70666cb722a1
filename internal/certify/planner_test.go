package certify

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"gorgonia.org/tensor"

	"genbound/cpu"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// newTestPlanner has 6×6 images whose class is the brightest of their first three rows.
func newTestPlanner(t *testing.T, layers string, path Path) *Planner {
	t.Helper()
	const count, side = 900, 6
	draws := rand.New(rand.NewPCG(1, 2))
	values, labels := make([]float32, count*side*side), make([]int32, count)
	for i := range values {
		example, row := i/(side*side), i/side%side
		if labels[example], values[i] = int32(example%3), float32(draws.NormFloat64()); row == example%3 {
			values[i]++
		}
	}
	model, err := network.New(network.Spec{Layers: layers, Channels: 1, Height: side, Width: side, Classes: 3})
	expect.Success(t, err)
	device, err := cpu.New(1)
	expect.Success(t, err)
	images := tensor.New(tensor.WithShape(count, 1, side, side), tensor.WithBacking(values))
	p, err := NewPlanner(device, model, model.Zero(), plan.Examples{Images: images, Labels: labels}, path)
	expect.Success(t, err)
	t.Cleanup(func() { expect.Success(t, p.Close()) })
	return p
}

// Under the prior a step is N(0, σ²). Under the plan it has the same variance, and its mean is what is left of the step
// once the seed's noise is taken out. Nothing here asks the planner for its drift.
func TestTheLogRatioIsThatOfThePathsTwoDensities(t *testing.T) {
	for layers, groups := range map[string][]int{"out": {30, 6}, "conv:3:3,pool:2,fc:5,out": nil} {
		path := Path{Steps: 120, Batch: 30, Seed: 5, Head: Head{Groups: groups, BiasUnit: 2}}
		p, s := newTestPlanner(t, layers, path), schedule(path.Steps)
		before, logRatio, variance := make([]float32, p.plan.Size), 0.0, 0.0
		for p.Step < path.Steps {
			expect.Success(t, p.Advance(p.Step+1, func() error { return nil }))
			state, err := p.State()
			expect.Success(t, err)
			after, share := state.Vectors["weights"], s.remaining(p.Step-1)-s.remaining(p.Step)
			if variance += share; share == 0 {
				expect.Equal(t, "a step that only plans moves the path", !slices.Equal(after, before), false)
				continue
			}
			for i, deviation := range p.prior.deviations(p.plan.Size, p.Scales) {
				sigma, step := float64(deviation)*math.Sqrt(share), float64(after[i])-float64(before[i])
				planned := distuv.Normal{Mu: step - sigma*random.Normal(path.Seed, p.Step, i), Sigma: sigma}
				logRatio += planned.LogProb(step) - distuv.Normal{Sigma: sigma}.LogProb(step)
			}
			before = after
		}
		t.Logf("%s: Λ is %.6f, and %.6f from the path", layers, p.LogRatio, logRatio)
		expect.Near(t, layers+": Λ", p.LogRatio, logRatio, 1e-5)
		expect.Near(t, "the shares of the variance", variance, 1, 1e-12)
		expect.Equal(t, "it spent some nats", logRatio > 5, true)
		expect.Equal(t, "scales", len(p.Scales), p.Learned())
	}
}

func TestThePriorCanDrawEachScaleThatIsChosen(t *testing.T) {
	chosen := map[float64]bool{}
	for log := float32(-30); log < 30; log += 0.01 {
		chosen[nearestScale(log)] = true
	}
	for _, log := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		chosen[nearestScale(float32(log))] = true
	}
	expect.Equal(t, "scales", len(chosen), scaleChoices)
}

func TestScalesAreFixedBeforeAnythingIsCommitted(t *testing.T) {
	for s := schedule(1); s < 300; s++ {
		expect.Equal(t, "the variance that is left once they are fixed", s.remaining(s.learning()), 1)
	}
}
