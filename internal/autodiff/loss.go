package autodiff

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"genbound/internal/plan"
)

// lossOp is one example's objective. Operands: the logits z, the one-hot target.
type lossOp struct {
	signature
	Kind plan.Loss
}

// Do computes the objective.
func (op lossOp) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, loss := op.zeros()
	z, target := Logits(numbers(operands[0])), numbers(operands[1])
	switch op.Kind {
	case plan.CrossEntropy:
		loss[0] = floats.LogSumExp(z) - floats.Dot(z, target)
	case plan.SquaredError:
		loss[0] = math.Pow(floats.Distance(z, target, 2), 2) / 2
	case plan.Bounded:
		loss[0] = 1 - floats.Dot(softmax(z), target)
	}
	return result, nil
}

// DiffWRT marks the logits alone as differentiable.
func (op lossOp) DiffWRT(int) []bool { return []bool{true, false} }

// SymDiff adds the gradient of the logits.
func (op lossOp) SymDiff(operands gorgonia.Nodes, _, seed *gorgonia.Node) (gorgonia.Nodes, error) {
	logits, target := operands[0], operands[1]
	gradient := lossGradient{newSignature("loss ∂x", logits.Shape(), seed, logits, target), op.Kind}
	dz, err := gorgonia.ApplyOp(gradient, seed, logits, target)
	return gorgonia.Nodes{dz, nil}, err
}

// lossGradient is seed·∂loss/∂z. Operands: the seed, z, the target.
type lossGradient struct {
	signature
	Kind plan.Loss
}

// Do computes ∂z.
func (op lossGradient) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, dx := op.zeros()
	seed, z, target := numbers(operands[0])[0], Logits(numbers(operands[1])), numbers(operands[2])
	dz := make([]float64, len(z))
	switch op.Kind {
	case plan.CrossEntropy:
		floats.SubTo(dz, softmax(z), target)
	case plan.SquaredError:
		floats.SubTo(dz, z, target)
	case plan.Bounded:
		floats.Scale(floats.Dot(softmax(z), target), floats.SubTo(dz, softmax(z), target))
	}
	floats.ScaleTo(dx, seed, dz[len(dz)-len(dx):])
	return result, nil
}

// Logits are a model's outputs, after a 0 if there is only one.
func Logits(outputs []float64) []float64 {
	if len(outputs) == 1 {
		return []float64{0, outputs[0]}
	}
	return outputs
}

func softmax(z []float64) []float64 {
	probabilities, logTotal := make([]float64, len(z)), floats.LogSumExp(z)
	for i := range z {
		probabilities[i] = math.Exp(z[i] - logTotal)
	}
	return probabilities
}
