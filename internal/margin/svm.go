package margin

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"genbound/internal/hostmem"
	"genbound/internal/store"
)

const (
	maxConstraints = 5000
	// The dual is solved until no constraint is off by more than this, or for so many multiplications.
	svmTolerance = 1e-6
	svmWork      = 2e10
)

// CheckSVM fails if the problem is too large.
func CheckSVM(examples, classes, weights int) error {
	constraints := int64(examples) * int64(classes-1)
	if constraints > maxConstraints {
		return fmt.Errorf("--svm would have n·(classes − 1) = %d constraints, and the limit is %d; lower --n, or use "+
			"--binary", constraints, maxConstraints)
	}
	if needed := 8 * constraints * int64(weights); needed > hostmem.Limit()/2 {
		return fmt.Errorf("--svm needs %d MB for its gradients, which is over half of this process's memory; lower "+
			"--n or take a smaller model", needed>>20)
	}
	return nil
}

// SolveSVM is for a run that has finished.
func (t *Trainer) SolveSVM() (*store.SVM, error) {
	if slices.Min(t.margins()) <= 0 {
		return &store.SVM{Skipped: "the data is not fitted"}, nil
	}
	rivals := t.plan.Classes() - 1
	features := mat.NewDense(len(t.train.Labels)*rivals, t.plan.Size, nil)
	for constraint := range len(t.train.Labels) * rivals {
		example, rival := constraint/rivals, constraint%rivals
		label := int(t.train.Labels[example])
		gradient, err := t.net.gradient(t.trainSet, []int32{int32(example)}, func(_ int, delta []float32) {
			AddMargin(delta, label, (label+1+rival)%(rivals+1), 1)
		})
		if err != nil {
			return nil, err
		}
		for i, value := range gradient {
			features.Set(constraint, i, float64(value))
		}
	}
	var kernel mat.Dense
	kernel.Mul(features, features.T())
	multipliers, residual := solveDual(&kernel)

	var w mat.VecDense
	w.MulVec(features.T(), mat.NewVecDense(len(multipliers), multipliers))
	direction := make([]float32, t.plan.Size)
	for i := range direction {
		direction[i] = float32(w.AtVec(i))
	}
	return &store.SVM{
		Cosine: cosine(direction, t.accepted), Constraints: len(multipliers), Residual: residual,
		SupportVectors: floats.Count(func(a float64) bool { return a > 0 }, multipliers),
	}, nil
}

// solveDual maximises Σa − ½·aᵀKa over a ≥ 0, each time along the coordinate that is furthest from its optimum.
func solveDual(kernel *mat.Dense) (multipliers []float64, residual float64) {
	count, _ := kernel.Dims()
	multipliers, shortfalls := make([]float64, count), slices.Repeat([]float64{1}, count) // 1 − K·a
	for work := 0.0; ; work += float64(count + 100) {
		worst := 0
		residual = 0
		for i, shortfall := range shortfalls {
			if off := math.Abs(shortfall); off > residual && (shortfall > 0 || multipliers[i] > 0) {
				worst, residual = i, off
			}
		}
		if residual <= svmTolerance || work > svmWork {
			return multipliers, residual
		}
		change := max(shortfalls[worst]/kernel.At(worst, worst), -multipliers[worst])
		multipliers[worst] += change
		floats.AddScaled(shortfalls, -change, kernel.RawRowView(worst))
	}
}
