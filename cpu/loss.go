package cpu

import (
	"math"

	"genbound/internal/plan"
)

// score is what the loss found for one example.
type score struct {
	loss                  float64
	correct, correctClean bool
}

func (p *program) Loss(chunk plan.Chunk) {
	p.formed = map[*plan.Layer]bool{}
	outputs, deltas := p.buffers[p.plan.Logits], p.buffers[p.plan.LogitGrad]
	labels, clean := p.sets[chunk.Set].Labels, p.sets[chunk.Set].Clean()
	if chunk.Blurred != nil {
		p.addBlurRows(chunk)
	}
	p.addRows(chunk.Rows, func(row int) {
		z, example, best := outputs.row(row), p.example(chunk, row), int32(0)
		if len(z) == 1 {
			z = []float32{0, z[0]}
		}
		for class := range z {
			if z[class] > z[best] {
				best = int32(class)
			}
		}
		var delta []float32
		if chunk.Backward() && !chunk.GivenDelta {
			delta = deltas.row(row)
		}
		p.scores[row] = score{correct: best == labels[example], correctClean: best == clean[example]}
		switch scaled := chunk.Scaled; {
		case chunk.Blurred != nil:
			p.scores[row].loss = p.blurredLoss(chunk.Blurred, row, z, int(labels[example]), int(best), delta)
		case scaled != nil:
			shift := float64(p.scalars[scaled.Shift]) + float64(p.scalars[scaled.Shift+1])
			p.scores[row].loss = scaledLoss(scaled.Exponential, shift, z, int(labels[example]), delta)
		case p.plan.Loss == plan.SquaredError:
			p.scores[row].loss = squaredError(z, int(labels[example]), delta)
		default:
			p.scores[row].loss = softmaxLoss(p.plan.Loss, z, int(labels[example]), int(best), delta)
		}
	})
	if chunk.Blurred != nil && chunk.Blurred.Slopes != 0 {
		p.addSlopes(chunk)
	}
}

// softmaxLoss returns cross-entropy or the bounded loss, and fills delta for the last logits. No
// probability is subtracted from 1, so well-fitted examples keep their precision.
func softmaxLoss(kind plan.Loss, z []float32, label, best int, delta []float32) (loss float64) {
	top, others := float64(z[best]), 0.0
	for class, logit := range z {
		if class != label {
			others += math.Exp(float64(logit) - top)
		}
	}
	own := math.Exp(float64(z[label]) - top)
	total, scale := others+own, 1.0
	switch {
	case kind == plan.Bounded:
		loss, scale = others/total, own/total
	case best == label && own == 1: // not for NaN
		loss = math.Log1p(others)
	default:
		loss = top - float64(z[label]) + math.Log(total)
	}
	for i := range delta {
		if class := i + len(z) - len(delta); class == label {
			delta[i] = float32(-others / total * scale)
		} else {
			delta[i] = float32(math.Exp(float64(z[class])-top) / total * scale)
		}
	}
	return loss
}

// scaledLoss is a [plan.ScaledLoss]. With s = ln Σ_{c≠y} exp(z_c − z_y), the loss is e^s or ln(1 + e^s).
func scaledLoss(exponential bool, shift float64, z []float32, label int, delta []float32) float64 {
	top, sum := math.Inf(-1), 0.0
	for class, logit := range z {
		if class != label {
			top = max(top, float64(logit))
		}
	}
	for class, logit := range z {
		if class != label {
			sum += math.Exp(float64(logit) - top)
		}
	}
	s := top - float64(z[label]) + math.Log(sum)
	logLoss, logSlope := s, s
	if !exponential && s > -37 { // below that, ln(1 + x) is x
		loss := max(s, 0) + math.Log1p(math.Exp(-math.Abs(s)))
		logLoss, logSlope = math.Log(loss), s-loss
	}
	slope := math.Exp(logSlope - shift)
	for i := range delta {
		if class := i + len(z) - len(delta); class == label {
			delta[i] = float32(-slope)
		} else {
			delta[i] = float32(slope * math.Exp(float64(z[class])-top) / sum)
		}
	}
	return math.Exp(logLoss - shift)
}

func squaredError(z []float32, label int, delta []float32) (loss float64) {
	for class, logit := range z {
		residual := float64(logit)
		if class == label {
			residual--
		}
		if delta != nil {
			delta[class] = float32(residual)
		}
		loss += residual * residual / 2
	}
	return loss
}
