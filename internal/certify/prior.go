package certify

import (
	"math"
	"slices"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// A learned scale is one of so many half octaves, from 2⁻¹⁰ up. The prior draws it from those, which costs ln 32.
const (
	scaleChoices    = 32
	leastHalfOctave = -20
)

// Head says how the last layer's weights share their scales.
type Head struct {
	// Groups are the lengths of the runs of its inputs that each have one. Nil stands for one run.
	Groups []int
	// BiasUnit is the deviation of its bias, in units of the last group's.
	BiasUnit float64
}

// prior is how the weights share their scales. Those that are not learned are 1.
type prior struct {
	learned, fixed []plan.Scale
}

// newPrior gives each hidden tensor a scale, in units of 1/√fan-in, and each group of the last layer's inputs. With a
// mean of 0, multiplying all of the last layer changes no class, so a single group's scale need not be learned.
func newPrior(p *plan.Plan, head Head, mean []float32) (r prior) {
	last := p.Head()
	for _, parameter := range p.Parameters[:len(p.Parameters)-len(last.Params)] {
		unit := 1 / math.Sqrt(float64(parameter.FanIn))
		if parameter.Role == ops.Scale || parameter.Role == ops.Shift {
			unit = 0.25
		}
		if parameter.Role != ops.Scale && !isZero(mean[parameter.Offset:][:parameter.Size()]) {
			unit /= pretrainedDivisor
		}
		r.learned = append(r.learned, plan.Scale{
			{Start: int32(parameter.Offset), Length: int32(parameter.Size()), Rows: 1, Unit: float32(unit)},
		})
	}
	if head.Groups == nil {
		head.Groups = []int{last.FanIn()}
	}
	var ofHead []plan.Scale
	start, units := int32(last.Weight), int32(p.Outputs())
	for _, length := range head.Groups {
		ofHead = append(ofHead, plan.Scale{
			{Start: start, Length: int32(length), Rows: units, Stride: int32(last.FanIn()), Unit: 1},
		})
		start += int32(length)
	}
	if last.HasBias() {
		ofHead[len(ofHead)-1][1] = plan.Span{Start: int32(last.Bias), Length: units, Rows: 1,
			Unit: float32(head.BiasUnit)}
	}
	if len(ofHead) == 1 && isZero(mean[last.Weight:]) {
		r.fixed = ofHead
	} else {
		r.learned = append(r.learned, ofHead...)
	}
	return r
}

// pretrainedDivisor makes the first noise small beside weights that have learned something already.
const pretrainedDivisor = 16

func isZero(weights []float32) bool {
	return !slices.ContainsFunc(weights, func(w float32) bool { return w != 0 })
}

// deviations are those of all weights, given the learned scales.
func (r prior) deviations(size int, scales []float64) []float32 {
	deviations := make([]float32, size)
	for k, scale := range slices.Concat(r.learned, r.fixed) {
		value := 1.0
		if k < len(r.learned) {
			value = scales[k]
		}
		for _, span := range scale {
			for from, to := range span.Runs {
				for i := from; i < to; i++ {
					deviations[i] = float32(float64(span.Unit) * value)
				}
			}
		}
	}
	return deviations
}

// nearestScale is the one that the prior can draw, for the log of any.
func nearestScale(log float32) float64 {
	halfOctaves := math.Round(2 * float64(log) / math.Ln2)
	if math.IsNaN(halfOctaves) {
		halfOctaves = 0
	}
	return math.Exp2(min(max(halfOctaves, leastHalfOctave), leastHalfOctave+scaleChoices-1) / 2)
}
