package cpu

import (
	"math"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// target is one image under attack. [plan.MoveKind] defines what happens to it.
type target struct {
	*plan.Attack
	original, best, input []float32 // in the attack's sets
	image, near           []float32 // x′, and the last point that was not misclassified
	free, moment, squares []float32 // w, and Adam's state
	slope                 []float32 // ∇

	goal                float64 // the q below which the image is misclassified for sure
	bestSquared, margin float64
	constant, low, high float64 // c and its search
	succeeded           bool    // in this round
}

// targets allocates an attack's state on its first use.
func (e *engine) targets(a *plan.Attack) []target {
	if e.attacks[a] == nil {
		size := e.plan.Buffers[e.plan.Input].Size()
		own := func() []float32 { return make([]float32, size) }
		for i := range a.Count {
			in := func(s plan.Set) []float32 { return e.sets[s].Images.Float32s()[i*size:][:size] }
			e.attacks[a] = append(e.attacks[a], target{
				Attack: a, original: in(a.Originals), best: in(a.Best), input: in(a.Inputs),
				image: own(), near: own(), free: own(), moment: own(), squares: own(), slope: own(),
			})
		}
	}
	return e.attacks[a]
}

func (p *program) Move(move *plan.Move) {
	targets, labels := p.targets(move.Attack), p.sets[move.Originals].Labels
	p.addRows(move.Count, func(row int) {
		t, m := &targets[row], newMargin(p.buffers[p.plan.Logits].row(row), int(labels[row]))
		delta, gradient := p.buffers[p.plan.LogitGrad].row(row), p.buffers[p.plan.InputGradient].row(row)
		switch move.Kind {
		case plan.Begin:
			t.bestSquared, t.constant, t.low, t.high = math.Inf(1), plan.FirstConstant, 0, math.Inf(1)
			copy(t.best, t.original)
			copy(t.near, t.original)
			t.show(func(i int) float32 { return t.original[i] })
		case plan.Appraise:
			t.goal = -plan.Overshoot * m.q
			if predicted := m.q > 0 || m.q == 0 && m.label < m.rival; !predicted { // a tie goes to the first class
				t.bestSquared = 0
			}
		case plan.Restart:
			t.restart()
		case plan.Judge:
			clear(delta)
			if !t.keep(m.q) {
				m.pull(delta, t.constant)
			}
		case plan.Descend:
			t.takeSlope(gradient, p.plan.Buffers[p.plan.Input])
			t.descend(p.scalars[move.Rate])
		case plan.Search:
			t.searchConstant()
		case plan.Recall:
			t.show(func(i int) float32 { return t.best[i] })
		case plan.Aim:
			t.margin = m.q
			m.pull(delta, 1)
		case plan.Project:
			t.takeSlope(gradient, p.plan.Buffers[p.plan.Input])
			t.project()
		case plan.Halve:
			t.show(func(i int) float32 { return (t.near[i] + t.best[i]) / 2 })
		case plan.Narrow:
			if !t.keep(m.q) {
				copy(t.near, t.image)
			}
		}
	})
}

// margin is q, the label's logit minus the best other, which is the rival's. It is NaN if any logit is.
type margin struct {
	q            float64
	label, rival int
}

func newMargin(z []float32, label int) margin {
	if len(z) == 1 {
		z = []float32{0, z[0]}
	}
	m := margin{q: math.Inf(1), label: label}
	for class, logit := range z {
		if gap := float64(z[label]) - float64(logit); class != label && (gap < m.q || math.IsNaN(gap)) {
			m.q, m.rival = gap, class
		}
	}
	return m
}

// pull sets δ to weight·∂q/∂outputs.
func (m margin) pull(delta []float32, weight float64) {
	for output := range delta {
		switch class := output + max(2, len(delta)) - len(delta); class {
		case m.label:
			delta[output] = float32(weight)
		case m.rival:
			delta[output] = -float32(weight)
		default:
			delta[output] = 0
		}
	}
}

// show sets the current image, and the network's input.
func (t *target) show(pixel func(i int) float32) {
	positions := len(t.image) / len(t.Mean)
	for channel, mean := range t.Mean {
		for i := channel * positions; i < (channel+1)*positions; i++ {
			t.image[i] = pixel(i)
			t.input[i] = float32((float64(t.image[i]) - mean) / t.Deviation[channel])
		}
	}
}

func (t *target) takeSlope(inputGradient []float32, shape ops.Shape) {
	plan.ChannelsFirst(t.slope, inputGradient, shape)
	for channel, deviation := range t.Deviation {
		for i := channel * shape.Positions(); i < (channel+1)*shape.Positions(); i++ {
			t.slope[i] /= float32(deviation)
		}
	}
}

// toPixel is (1 + tanh w)/2.
func toPixel(w float32) float32 { return float32(1 / (1 + math.Exp(-2*float64(w)))) }

func (t *target) restart() {
	clear(t.moment)
	clear(t.squares)
	t.succeeded = false
	t.show(func(i int) float32 {
		t.free[i] = float32(math.Atanh((2*float64(t.original[i]) - 1) * 0.999999)) // 0 and 1 lie at infinity
		return toPixel(t.free[i])
	})
}

// keep makes the current image the best if it is misclassified and the nearest so far.
func (t *target) keep(q float64) (misclassified bool) {
	if misclassified = q < t.goal; misclassified {
		squared := 0.0
		for i, pixel := range t.image {
			difference := float64(pixel) - float64(t.original[i])
			squared += difference * difference
		}
		t.succeeded = true
		if squared < t.bestSquared {
			t.bestSquared = squared
			copy(t.best, t.image)
		}
	}
	return misclassified
}

func (t *target) descend(rate float32) {
	const first, second, epsilon = 0.9, 0.999, 1e-8
	t.show(func(i int) float32 {
		pixel := t.image[i]
		g := (2*(pixel-t.original[i]) + t.slope[i]) * 2 * pixel * (1 - pixel)
		t.moment[i], t.squares[i] = first*t.moment[i]+(1-first)*g, second*t.squares[i]+(1-second)*g*g
		t.free[i] -= rate * t.moment[i] / (float32(math.Sqrt(float64(t.squares[i]))) + epsilon)
		return toPixel(t.free[i])
	})
}

func (t *target) searchConstant() {
	if t.succeeded {
		t.high = t.constant
	} else {
		t.low = t.constant
	}
	t.constant = (t.low + t.high) / 2
	if math.IsInf(t.high, 1) {
		t.constant = 10 * t.low
	}
}

func (t *target) project() {
	moved := func(i int, length float64) float32 {
		return min(1, max(0, t.original[i]-float32(length*float64(t.slope[i]))))
	}
	low, high := 1e-12, 1e12
	for range 40 {
		middle, q := math.Sqrt(low*high), t.margin
		for i, slope := range t.slope {
			q += float64(slope) * float64(moved(i, middle)-t.best[i])
		}
		if q < 2*t.goal {
			high = middle
		} else {
			low = middle
		}
	}
	t.show(func(i int) float32 { return moved(i, high) })
}
