package robustness

import (
	"context"
	"math"

	"genbound/internal/plan"
)

// Effort is how long the attack searches.
type Effort struct{ Rounds, Iterations int }

const (
	adamRate = 0.01
	// The refinement's steps.
	projections = 4
	bisections  = 16
	// blockSteps is how many iterations may pass before a stop is noticed.
	blockSteps = 32
)

// programs are the parts of the attack, which all run on the device.
type programs struct{ begin, restart, iterate, search, project, bisect program }

func (n *Network) compile() {
	forward := &plan.Pass{Weights: n.weights, Batch: plan.Batch{Set: n.Inputs, Count: n.Count}}
	backward := &plan.Pass{
		Weights:   n.weights,
		Batch:     plan.Batch{Set: n.Inputs, Count: n.Count},
		Objective: plan.Objective{GivenDelta: true, SkipForward: true},
		Wanted:    plan.Wanted{ToInput: true},
	}
	move := func(kind plan.MoveKind) *plan.Move { return &plan.Move{Attack: &n.Attack, Kind: kind} }
	n.begin = n.newProgram(move(plan.Begin), forward, move(plan.Appraise))
	n.restart, n.search = n.newProgram(move(plan.Restart)), n.newProgram(move(plan.Search))
	n.iterate = n.newProgram(forward, move(plan.Judge), backward, move(plan.Descend))
	n.project = n.newProgram(move(plan.Recall), forward, move(plan.Aim), backward, move(plan.Project), forward,
		move(plan.Judge))
	n.bisect = n.newProgram(move(plan.Halve), forward, move(plan.Narrow))
}

// Run returns for each of at most Count images the nearest misclassified one that it finds, or
// else the image itself. It minimises
//
//	‖x′ − x‖² + c·max(q(x′), 0)    over x′ = (1 + tanh w)/2
//
// with Adam, in rounds that search for the least c that succeeds, and then refines the result. It calls
// progress after each round.
func (n *Network) Run(ctx context.Context, images []float32, labels []int32, effort Effort, progress func()) ([]float32,
	error) {
	n.load(images, labels)
	for range effort.Rounds {
		n.round(ctx, effort.Iterations)
		if n.err != nil {
			return nil, n.err
		}
		progress()
	}
	n.refine()
	return n.best(len(images)), n.err
}

func (n *Network) round(ctx context.Context, iterations int) {
	n.run(n.restart, 1)
	for done := 0; done < iterations && n.err == nil; done += blockSteps {
		steps := min(blockSteps, iterations-done)
		for i := range steps {
			t := float64(done + i + 1)
			n.iterate.block.Scalars[i] = float32(adamRate * math.Sqrt(1-math.Pow(0.999, t)) / (1 - math.Pow(0.9, t)))
		}
		n.run(n.iterate, steps)
		n.do(func() error { return context.Cause(ctx) })
	}
	n.run(n.search, 1)
}

// refine makes up for the size of Adam's steps: it projects each original onto the boundary as it looks from the best
// image, and then bisects the line between the two. Only a nearer misclassified image replaces the best, so the
// distance stays an upper bound.
func (n *Network) refine() {
	n.run(n.project, projections)
	n.run(n.bisect, bisections)
}

// SquaredDistance is ‖a − b‖².
func SquaredDistance(a, b []float32) (sum float64) {
	for i := range a {
		difference := float64(a[i]) - float64(b[i])
		sum += difference * difference
	}
	return sum
}
