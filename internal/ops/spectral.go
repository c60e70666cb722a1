package ops

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// maxEigenSize is the shorter side up to which a matrix's norm comes from all its eigenvalues.
const maxEigenSize = 4096

// spectralNorm is never below the largest singular value, as power iteration would be.
func spectralNorm(rows, columns int, weights []float32) float64 {
	values := make([]float64, rows*columns)
	for i := range values {
		values[i] = float64(weights[i])
	}
	var w mat.Matrix = mat.NewDense(rows, columns, values)
	if rows > columns {
		w = w.T()
	}
	if side := min(rows, columns); side <= maxEigenSize {
		var gram mat.Dense
		var eigen mat.EigenSym
		gram.Mul(w, w.T())
		if eigen.Factorize(mat.NewSymDense(side, gram.RawMatrix().Data), false) {
			const rounding = 1e-6 // far above float64's error in the eigenvalue
			return math.Sqrt(slices.Max(eigen.Values(nil))) * (1 + rounding)
		}
	}
	return min(floats.Norm(values, 2), math.Sqrt(mat.Norm(w, 1)*mat.Norm(w, math.Inf(1))))
}
