package sgld

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"genbound/bounds"
	"genbound/internal/plan"
)

// Twins are fresh examples that never train and never change the path. Each is paired with a training example of its
// own, and the pairs give [TwinBounds]. They need Gaussian noise.
type Twins struct {
	// Examples are drawn as the training examples were, and independently of them.
	Examples Examples
	// Of has each twin's training example, which must be chosen without a look at the data. Nil takes the first ones.
	Of []int
}

// TwinBounds are bounds on the expected gap. Over several seeds, take the mean of Twin, and the root of twice the mean
// of CMISum.
type TwinBounds struct {
	Twin   float64 // the mean of |tanh(x/2)|, for the log-odds x that a twin was the one trained on
	CMI    float64 // √(2·CMISum), of Haghifam et al. (2020)
	CMISum float64
}

// twinTracker is the pass that takes both examples of each pair whose training example is in the step's batch.
type twinTracker struct {
	*pass
	count  int
	pairOf []int32       // for each training example, or −1
	of     []int         // each pair's training example
	pairs  plan.Examples // each training example, and then its twin
}

func newTwinTracker(twins *Twins, train Examples) (*twinTracker, error) {
	count, n := len(twins.Examples.Labels), len(train.Labels)
	if count > n || twins.Of != nil && len(twins.Of) != count {
		return nil, fmt.Errorf("each of the %d twins needs one of the %d training examples", count, n)
	}
	t := &twinTracker{count: count, pairOf: slices.Repeat([]int32{-1}, n)}
	shape := train.Images.Shape().Clone()
	size := shape[1:].TotalSize()
	pixels := make([]float32, 0, 2*count*size)
	for k, label := range twins.Examples.Labels {
		i := k
		if twins.Of != nil {
			i = twins.Of[k]
		}
		if i < 0 || i >= n || t.pairOf[i] >= 0 {
			return nil, fmt.Errorf("twin %d is of training example %d, which does not exist or has a twin already", k,
				i)
		}
		t.pairOf[i], t.of = int32(k), append(t.of, i)
		pixels = append(pixels, train.Images.Float32s()[i*size:][:size]...)
		pixels = append(pixels, twins.Examples.Images.Float32s()[k*size:][:size]...)
		t.pairs.Labels = append(t.pairs.Labels, train.Labels[i], label)
	}
	shape[0] = 2 * count
	t.pairs.Images = tensor.New(tensor.WithShape(shape...), tensor.WithBacking(pixels))
	return t, nil
}

// room is the number of pairs that the pass takes. By Bernstein's inequality, a batch has more with a chance below
// e^−50.
func (t *twinTracker) room(batch int) int {
	const nats = 50.0
	mean := float64(t.count) * float64(batch) / float64(len(t.pairOf))
	return min(t.count, batch, int(math.Ceil(mean+nats/3+math.Sqrt(nats*nats/9+2*nats*mean))))
}

// trackTwins adds the pass, with the step's own ε as its direction.
func (s *step) trackTwins(point plan.Vector) {
	epsilon := s.scratch()
	s.Actions = append(s.Actions, &plan.Update{Target: epsilon, Replace: true, Noise: s.scalar(Constant(1))})
	s.twins.pass = s.addPass(plan.Pass{
		Weights: point,
		Batch: plan.Batch{Set: s.upload(s.twins.pairs), Count: 2 * s.twins.room(s.Batch), Drawn: s.Batch < s.n,
			Fill: s.fillValues, Masked: s.hasDropout},
		Wanted: plan.Wanted{Norms: true, Report: 1, Direction: epsilon},
	})
}

// choose puts the pairs of a batch first among the pass's indices. The rest of its room repeats example 0.
func (t *twinTracker) choose(batch, indices []int32) error {
	clear(indices)
	for _, example := range batch {
		if k := t.pairOf[example]; k >= 0 {
			if len(indices) == 0 {
				return errors.New("a batch holds more examples with twins than there is room for; take another seed")
			}
			indices[0], indices[1], indices = 2*k, 2*k+1, indices[2:]
		}
	}
	return nil
}

// observed are the pairs of a batch. With the clip factors c, ζ = c_j·g_j − c_i·g_i.
func (t *twinTracker) observed(batch, own outcome, clipping func(squared float64) float64) (pairs []bounds.Pair) {
	count := t.count
	if batch.indices != nil {
		count = 0
		for _, example := range batch.indices {
			if t.pairOf[example] >= 0 {
				count++
			}
		}
	}
	for k := range count {
		squared, products := own.norms[2*k:], own.products[k*plan.PairProducts:]
		ci, cj := math.Sqrt(clipping(squared[0])), math.Sqrt(clipping(squared[1]))
		pair := bounds.Pair{
			Index: k, Squared: max(0, ci*ci*squared[0]+cj*cj*squared[1]-2*ci*cj*products[0]),
			DotNoise: cj*products[2] - ci*products[1],
		}
		if own.indices != nil {
			pair.Index = int(own.indices[2*k] / 2)
		}
		pairs = append(pairs, pair)
	}
	return pairs
}
