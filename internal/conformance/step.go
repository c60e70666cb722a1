package conformance

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"genbound/internal/autodiff"
	"genbound/internal/conformance/reference"
	"genbound/internal/plan"
)

// stepCheck compares everything that a single pass computes.
func (c testCase) stepCheck() (deviceCheck, error) {
	p, err := c.draw(c.batch, 0)
	return func(device plan.Device) (string, error) { return c.compareStep(device, p) }, err
}

func (c testCase) compareStep(device plan.Device, p *problem) (string, error) {
	kernels := p.model.Plan()
	if c.unfused {
		kernels = p.model.Autodiff().Lower()
	}
	r := newRig(device, kernels, c.chunk)
	if r.err != nil {
		return "", r.err
	}
	check := &comparison{tolerance: stepTolerance}
	if c.tf32 {
		check.tolerance = tf32Tolerance
	}
	whole := plan.Pass{
		Weights: r.vector(r.plan.Flatten(p.weights)),
		Batch:   plan.Batch{Set: r.upload(p.examples), Count: c.batch},
	}

	p.compareExamples(r, check, whole)
	p.compareMeans(r, check, whole)
	if r.engine.Chunk() > 1 {
		p.comparePairs(r, check, whole)
	}
	return r.finish(check.outcome())
}

// compareExamples takes the examples a chunk at a time, and compares what belongs to each.
func (p *problem) compareExamples(r *rig, check *comparison, pass plan.Pass) {
	for first := 0; first < len(p.results); first += r.engine.Chunk() {
		results := p.results[first:min(first+r.engine.Chunk(), len(p.results))]
		pass.Count, pass.Drawn, pass.Norms, pass.ToInput, pass.GivenDelta = len(results), true, true, true, false
		pass.Report, pass.SkipForward = len(r.plan.Weights), false
		run := func() *plan.Block {
			return r.run(&plan.Script{Actions: []plan.Action{&pass}}, 1, func(block *plan.Block) {
				for i := range block.Indices {
					block.Indices[i] = int32(first + i)
				}
			})
		}
		compareNorms(r.plan, check, run().Norms, results)
		var logits, imageGradients []float64
		for _, result := range results {
			logits, imageGradients = append(logits, result.Logits...), append(imageGradients, result.ImageGradient...)
		}
		check.compare("logits", r.readBuffer(r.plan.Logits, len(results)), logits)
		check.compare("image gradients", r.readBuffer(r.plan.InputGradient, len(results)), imageGradients)

		// A caller's own δ, here −2 times the loss's, scales the gradients alike. The first chunk goes back from the
		// activations that are there.
		var delta []float32
		for _, value := range r.readBuffer(r.plan.LogitGrad, len(results)) {
			delta = append(delta, float32(-2*value))
		}
		r.do(func() error { return r.engine.WriteBuffer(r.plan.LogitGrad, delta) })
		pass.GivenDelta, pass.SkipForward, pass.Norms, pass.Report = true, first == 0, false, 0
		run()
		floats.Scale(-2, imageGradients)
		check.compare("image gradients from a given δ", r.readBuffer(r.plan.InputGradient, len(results)),
			imageGradients)
	}
}

// layerNorms is an example's squared norm in each weight layer.
func layerNorms(p *plan.Plan, gradient reference.Tensors) (norms []float64) {
	for _, pair := range p.Weights {
		own := len(pair.Layer.Params)
		norms, gradient = append(norms, gradient[:own].SquaredNorm()), gradient[own:]
	}
	return norms
}

// compareNorms checks a report of all layers, example by example.
func compareNorms(p *plan.Plan, check *comparison, reported []float64, results []reference.Result) {
	for i, result := range results {
		total := 0.0
		for layer, norm := range layerNorms(p, result.Gradient) {
			total += norm
			check.compareNumber("an example's squared norm up to "+p.Weights[layer].Layer.Name,
				reported[layer*len(results)+i], total)
		}
	}
}

// compareMeans runs the whole batch forward alone, without norms, with norms, and clipped.
func (p *problem) compareMeans(r *rig, check *comparison, whole plan.Pass) {
	passes := []plan.Pass{whole, whole, whole, whole}
	passes[2].Norms, passes[3].Norms, passes[3].Clip = true, true, middleNorm(p.results)
	passes[2].Report, passes[3].Report = 1, len(r.plan.Weights)
	script := &plan.Script{}
	for i := range passes {
		if i > 0 { // a gradient must overwrite what its vector held
			passes[i].Gradient = r.vector(slices.Repeat([]float32{float32(math.NaN())}, r.plan.Size))
		}
		script.Actions = append(script.Actions, &passes[i])
	}
	block := r.run(script, 1, nil)
	compareNorms(r.plan, check, block.Norms[whole.Count:], p.results)
	for i, stats := range block.Stats {
		name := [...]string{"forward", "plain", "with norms", "clipped"}[i] + ": "
		want := p.expectedStats(passes[i])
		if passes[i].Gradient != 0 {
			mean := reference.ClippedMean(p.results, passes[i].Clip)
			want.SquaredMean = mean.SquaredNorm()
			for j, got := range tensors(r.plan, r.plan.Unflatten(r.read(passes[i].Gradient))) {
				check.compare(name+"mean gradient of "+r.plan.Parameters[j].Name, got, mean[j])
			}
		}
		check.compareNumber(name+"loss", stats.Loss, want.Loss)
		check.compareNumber(name+"correct", stats.Correct, want.Correct)
		check.compareNumber(name+"correct on clean labels", stats.CorrectClean, want.CorrectClean)
		check.compareNumber(name+"Σ‖g_i‖²", stats.SquaredNorm, want.SquaredNorm)
		check.compareNumber(name+"max ‖g_i‖²", stats.MaxSquaredNorm, want.MaxSquaredNorm)
		check.compareNumber(name+"clipped count", stats.Clipped, want.Clipped)
		check.compareNumber(name+"‖ḡ‖²", stats.SquaredMean, want.SquaredMean)
		check.compareNumber(name+"halted", stats.Halted, 0)
	}
}

func (p *problem) expectedStats(pass plan.Pass) (want plan.Stats) {
	for i, result := range p.results {
		want.Loss += result.Loss
		predicted := int32(floats.MaxIdx(autodiff.Logits(result.Logits)))
		if predicted == p.examples.Labels[i] {
			want.Correct++
		}
		if predicted == p.examples.CleanLabels[i] {
			want.CorrectClean++
		}
		if !pass.Norms {
			continue
		}
		squared := result.Gradient.SquaredNorm()
		want.MaxSquaredNorm = max(want.MaxSquaredNorm, squared)
		if pass.Clip > 0 && squared > pass.Clip*pass.Clip {
			squared = pass.Clip * pass.Clip
			want.Clipped++
		}
		want.SquaredNorm += squared
	}
	return want
}

// middleNorm is a clipping norm that about half of the examples exceed, and none is close to.
func middleNorm(results []reference.Result) float64 {
	norms := []float64{0}
	for _, result := range results {
		norms = append(norms, math.Sqrt(result.Gradient.SquaredNorm()))
	}
	slices.Sort(norms)
	for i := (len(norms) + 1) / 2; i < len(norms); i++ {
		if norms[i] > 1.001*norms[i-1] {
			return (norms[i] + norms[i-1]) / 2
		}
	}
	if largest := slices.Max(norms); largest > 0 {
		return largest / 2
	}
	return 1
}

// comparePairs pairs each example with the next, and takes products along the weights.
func (p *problem) comparePairs(r *rig, check *comparison, pass plan.Pass) {
	count := min(len(p.results), 6)
	pass.Count, pass.Drawn, pass.Norms, pass.Report, pass.Direction = 2*count, true, true, 1, pass.Weights
	block := r.run(&plan.Script{Actions: []plan.Action{&pass}}, 1, func(block *plan.Block) {
		for i := range block.Indices {
			block.Indices[i] = int32((i + 1) / 2 % count)
		}
	})
	direction := slices.Concat(tensors(r.plan, p.weights)...)
	for k := range count {
		first, second := slices.Concat(p.results[k].Gradient...), slices.Concat(p.results[(k+1)%count].Gradient...)
		// A product may be near 0, so its error is taken relative to a tenth of the most that it could be.
		for i, vectors := range [plan.PairProducts][2][]float64{{first, second}, {first, direction},
			{second, direction}} {
			scale := floats.Norm(vectors[0], 2) * floats.Norm(vectors[1], 2) / 10
			got, want := block.Norms[2*count+k*plan.PairProducts+i], floats.Dot(vectors[0], vectors[1])
			check.compare("product "+strconv.Itoa(i)+" of a pair", []float64{got, scale}, []float64{want, scale})
		}
	}
}
