package conformance

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"genbound/internal/conformance/reference"
	"genbound/internal/random"
	"genbound/sgld"
)

// path is where a run went, and its figures on the way.
type path struct {
	displacement reference.Tensors
	figures      map[string][]float64
}

const (
	exampleSums = "each example's Σ a·‖g_i‖²"
	finalLoss   = "the output's test loss"
	logRatios   = "Λ"
	twinBounds  = "the twin bound"
	cmiSums     = "the sum of the CMI bound"
)

func (p *path) record(loss, gradSqMean, variance, maxNorm float64, layers []float64) {
	named := map[string]float64{"batch loss": loss, "g_e": gradSqMean, "V": variance, "largest norm": maxNorm}
	for i, value := range layers {
		named[fmt.Sprint("g_e of weight layer ", i+1)] = value
	}
	for name, value := range named {
		p.figures[name] = append(p.figures[name], value)
	}
}

// transcription follows the update rules as the paper prints them, in float64. Its first error sticks.
type transcription struct {
	*problem
	sgld.Settings
	path
	n                int
	t                int64
	logRatio, cmiSum float64
	logOdds          [testExamples]float64 // the test examples are the twins
	isEvaluating     bool
	err              error
}

type term struct {
	scale  float64
	vector reference.Tensors
}

func sum(terms ...term) reference.Tensors {
	total := terms[0].vector.Clone()
	total.AddScaled(-1, terms[0].vector)
	for _, term := range terms {
		total.AddScaled(term.scale, term.vector)
	}
	return total
}

func transcribe(p *problem, settings sgld.Settings, n int) (*path, error) {
	r := &transcription{problem: p, Settings: settings, n: n,
		path: path{figures: map[string][]float64{exampleSums: make([]float64, n)}}}
	start := reference.Tensors(tensors(p.model.Plan(), p.weights))
	w, velocity, anchor, mu, output := start, sum(term{0, start}), start, start, start
	for r.t = 1; r.t <= r.Steps && r.err == nil; r.t++ {
		rate := r.Rate(r.t)
		switch m := r.Method.(type) {
		case nil: // equation 1
			w = sum(term{1, w}, term{-rate, r.gradient(w)}, r.noise())
		case sgld.Momentum: // Definitions 24 and 25
			at := w
			if m.Nesterov {
				at = sum(term{1, w}, term{m.Coefficient, velocity})
			}
			velocity = sum(term{m.Coefficient, velocity}, term{-rate, r.gradient(at)}, r.noise())
			w = sum(term{1, w}, term{1, velocity})
		case sgld.Adam: // velocity and mu stand for the two moments
			if r.t == 1 {
				mu = velocity.Clone()
			}
			noise, t := r.noise(), float64(r.t)
			u := sum(term{1, r.gradient(w)}, term{-noise.scale / rate, noise.vector})
			w, velocity = w.Clone(), sum(term{m.Beta1, velocity}, term{1 - m.Beta1, u})
			for i := range w {
				for j, value := range u[i] {
					mu[i][j] = m.Beta2*mu[i][j] + (1-m.Beta2)*value*value
					w[i][j] -= rate * velocity[i][j] / (1 - math.Pow(m.Beta1, t)) /
						(math.Sqrt(mu[i][j]/(1-math.Pow(m.Beta2, t))) + m.Epsilon)
				}
			}
		case sgld.Entropy: // Algorithm 1, lines 7, 8, 10 and 3
			next := sum(term{1, w}, term{-rate, r.gradient(w)}, term{rate * m.Scope, sum(term{1, anchor}, term{-1, w})},
				r.noise())
			w, mu = next, sum(term{1 - m.Alpha, mu}, term{m.Alpha, w})
			if r.t%m.InnerSteps == 0 {
				w = sum(term{1, w}, term{-m.OuterRate * m.Scope, sum(term{1, w}, term{-1, mu})})
				anchor, mu = w, w
			}
		}
		weight := 1.0
		if r.Average != nil {
			weight = r.Average(r.t)
		}
		output = sum(term{1 - weight, output}, term{weight, w})
	}
	r.Augment, r.isEvaluating = nil, true
	r.figures[finalLoss] = []float64{meanLoss(r.run(output, r.span(n, testExamples)))}
	r.displacement = sum(term{1, output}, term{-1, start})
	return &r.path, r.err
}

func (r *transcription) noise() term {
	compiled, draw := r.model.Plan(), random.Normal
	if r.Noise == sgld.Laplace {
		draw = random.Laplace
	}
	values := make([]float32, compiled.Size)
	for i := range values {
		values[i] = float32(draw(r.Seed, r.t, i))
	}
	return term{r.Sigma(r.t) / math.Sqrt2, tensors(compiled, compiled.Unflatten(values))}
}

func (r *transcription) span(first, count int) (indices []int32) {
	for i := range count {
		indices = append(indices, int32(first+i))
	}
	return indices
}

func (r *transcription) sample(stream random.Stream, count int) []int32 {
	indices := make([]int32, count)
	random.NewSampler(r.Seed, stream, r.n).Draw(r.t, indices)
	return indices
}

// seen is an example's image, cropped and mirrored by the draw for example `like`.
func (r *transcription) seen(example, like int32) []float64 {
	if r.Augment == nil {
		return r.images[example]
	}
	stream, shape := random.TrainViews, r.model.Plan().Buffers[r.model.Plan().Input]
	if int(like) >= r.n {
		stream, like = random.TestViews, like-int32(r.n)
	}
	down, right, mirrored := random.View(r.Seed, stream, r.t, int(like), r.Augment.Crop)
	var image []float64
	for line := range shape.Channels() * shape.Height() {
		padded := slices.Repeat([]float64{float64(r.Augment.Fill[line/shape.Height()])}, shape.Width()+2*r.Augment.Crop)
		if y := line%shape.Height() + down; y >= 0 && y < shape.Height() {
			copy(padded[r.Augment.Crop:], r.images[example][(line+down)*shape.Width():][:shape.Width()])
		}
		if padded = padded[r.Augment.Crop+right:][:shape.Width()]; mirrored && r.Augment.Flip {
			slices.Reverse(padded)
		}
		image = append(image, padded...)
	}
	return image
}

// mask is an example's at this step.
func (r *transcription) mask(example int32) *random.Mask {
	switch {
	case r.isEvaluating:
		return nil
	case int(example) >= r.n:
		return &random.Mask{Seed: r.Seed, Key: random.MaskKey(r.Seed, random.TestMasks, r.t, int(example)-r.n)}
	}
	return &random.Mask{Seed: r.Seed, Key: random.MaskKey(r.Seed, random.TrainMasks, r.t, int(example))}
}

// run takes each example in its own view and mask, or all in that of the example `like`.
func (r *transcription) run(at reference.Tensors, indices []int32, like ...int32) (results []reference.Result) {
	for _, i := range indices {
		drawnFor := append(like, i)[0]
		result, err := reference.RunMasked(r.model, at, r.seen(i, drawnFor), int(r.examples.Labels[i]),
			r.mask(drawnFor))
		if err != nil { // the caller needs results of the right shape
			result = r.results[i]
		} else if result.Margin < nearTie {
			err = errNearTies
		}
		results, r.err = append(results, result), cmp.Or(r.err, err)
	}
	return results
}

func meanLoss(results []reference.Result) (loss float64) {
	for _, result := range results {
		loss += result.Loss / float64(len(results))
	}
	return loss
}

// clipped is an example's squared norm in each layer, after clipping.
func (r *transcription) clipped(result reference.Result) []float64 {
	norms := layerNorms(r.model.Plan(), result.Gradient)
	if squared := floats.Sum(norms); r.Clip > 0 && squared > r.Clip*r.Clip {
		floats.Scale(r.Clip*r.Clip/squared, norms)
	}
	return norms
}

// gradient is the batch's ḡ + λ·W at a point. It records the step's figures there.
func (r *transcription) gradient(at reference.Tensors) reference.Tensors {
	batch := r.sample(random.Batches, r.Batch)
	probe, charged := batch, batch
	switch r.Probe.Set {
	case sgld.TrainingSet:
		probe = r.sample(random.Probes, cmp.Or(r.Probe.Count, r.n))
		charged = probe
	case sgld.TestSet:
		probe = r.span(r.n, testExamples)
	}
	results, probed := r.run(at, batch), r.run(at, probe)
	mean := reference.ClippedMean(results, r.Clip)

	variance, maxNorm, layers := 0.0, 0.0, make([]float64, len(r.model.Plan().Weights))
	for _, result := range results {
		if len(batch) > 1 {
			variance += (floats.Sum(r.clipped(result)) - mean.SquaredNorm()) / float64(len(batch))
		}
		maxNorm = max(maxNorm, math.Sqrt(result.Gradient.SquaredNorm()))
	}
	for _, result := range probed {
		floats.AddScaled(layers, 1/float64(len(probe)), r.clipped(result))
		maxNorm = max(maxNorm, math.Sqrt(result.Gradient.SquaredNorm()))
	}
	r.record(meanLoss(results), floats.Sum(layers), variance, maxNorm, layers)

	if r.Probe.Set == sgld.TestSet {
		probed = results
	}
	ratio := r.Rate(r.t) / r.Sigma(r.t)
	for i, result := range probed {
		r.figures[exampleSums][charged[i]] += ratio * ratio * floats.Sum(r.clipped(result))
	}
	if r.Twins != nil {
		r.observeTwins(at, batch)
	}
	if r.NatsPerStep > 0 {
		mean = sum(term{math.Sqrt(r.NatsPerStep/mean.SquaredNorm()) / ratio, mean})
	}
	if r.Certify {
		r.logRatio += r.surprise(mean)
		r.figures[logRatios] = append(r.figures[logRatios], r.logRatio)
	}
	return sum(term{1, mean}, term{r.WeightDecay, at})
}

// surprise is ln of the step's density over that of a process whose ḡ is less by d: (‖ζ − γ·d‖² − ‖ζ‖²)/σ².
func (r *transcription) surprise(d reference.Tensors) float64 {
	noise, sigma := r.noise(), r.Sigma(r.t)
	return (sum(noise, term{-r.Rate(r.t), d}).SquaredNorm() - sum(noise).SquaredNorm()) / (sigma * sigma)
}

func (r *transcription) observeTwins(at reference.Tensors, batch []int32) {
	bound, ratio := 0.0, r.Rate(r.t)/r.Sigma(r.t)
	for k, example := range r.Twins.Of {
		if slices.Contains(batch, int32(example)) {
			pair, b := r.run(at, []int32{int32(example), int32(r.n + k)}, int32(example)), float64(r.Batch)
			shift := sum(term{1 / b, reference.ClippedMean(pair[:1], r.Clip)},
				term{-1 / b, reference.ClippedMean(pair[1:], r.Clip)})
			theta := 1 / (1 + math.Exp(-r.logOdds[k]))
			r.cmiSum += ratio * ratio * shift.SquaredNorm() * theta * theta / testExamples
			r.logOdds[k] -= r.surprise(shift)
		}
		bound += math.Abs(math.Tanh(r.logOdds[k]/2)) / testExamples
	}
	r.figures[twinBounds], r.figures[cmiSums] = append(r.figures[twinBounds], bound),
		append(r.figures[cmiSums], r.cmiSum)
}
