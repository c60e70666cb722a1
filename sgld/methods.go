// Package sgld trains a model by gradient Langevin dynamics and its relatives, with full batches
// (GLD) or mini-batches (SGLD), and reports the figures and generalization bounds of each step.
//
// Definitions are those of Li, Luo and Qiao (ICLR 2020). In all of them ḡ is the batch's mean of the
// clipped g_i, plus λ·W for weight decay, and the noise ζ has variance σ²/2.
package sgld

import (
	"errors"
	"fmt"
	"math"

	"genbound/internal/plan"
)

// Method is [Momentum], [Entropy] or [Adam]. Nil is plain Langevin dynamics.
type Method interface {
	check() error
	write(*step)
	name() string // as --method has it
}

// langevin is equation 1:
//
//	W ← W − γ·ḡ(W) + ζ
type langevin struct{}

func (langevin) name() string { return "langevin" }
func (langevin) check() error { return nil }

func (langevin) write(s *step) {
	s.add(s.weights, noisy, s.descent(s.weights)...)
}

// Momentum is the noisy momentum method, or Nesterov's (Definitions 24 and 25):
//
//	V ← η·V − γ·ḡ(W) + ζ        Nesterov: ḡ(W + η·V)
//	W ← W + V
type Momentum struct {
	Coefficient float64 // η
	Nesterov    bool
}

func (m Momentum) name() string {
	if m.Nesterov {
		return "nesterov"
	}
	return "momentum"
}

func (m Momentum) check() error {
	if !isFraction(m.Coefficient) {
		return fmt.Errorf("the momentum coefficient %g is outside [0, 1]", m.Coefficient)
	}
	return nil
}

func (m Momentum) write(s *step) {
	velocity, point := s.keep("velocity", nil), s.weights
	if m.Nesterov {
		point = s.scratch()
		s.set(point, exact, s.times(m.Coefficient, velocity), s.times(1, s.weights))
	}
	s.set(velocity, noisy, append(s.descent(point), s.times(m.Coefficient, velocity))...)
	s.add(s.weights, exact, s.times(1, velocity))
}

// Entropy is Entropy-SGD (Algorithm 1). Each inner iteration is one step, with η′ = γ_t and ε·√η′ = σ_t:
//
//	μ ← (1 − α)·μ + α·W
//	W ← W − η′·ḡ(W) + η′·Scope·(anchor − W) + ζ
//
// and every K-th step ends with
//
//	anchor, μ, W ← W − η·Scope·(W − μ)
type Entropy struct {
	Scope      float64 // the algorithm's γ
	InnerSteps int64   // K
	Alpha      float64 // α
	OuterRate  float64 // η
}

func (Entropy) name() string { return "entropy" }

func (e Entropy) check() error {
	if e.InnerSteps < 1 || !isFraction(e.Alpha) || !isMagnitude(e.Scope) || !isMagnitude(e.OuterRate) {
		return errors.New("the method Entropy needs InnerSteps ≥ 1, Alpha in [0, 1], and a finite Scope and " +
			"OuterRate of at least 0")
	}
	return nil
}

func (e Entropy) write(s *step) {
	w, anchor, mu := s.weights, s.keep("anchor", s.initial), s.keep("mu", s.initial)
	descent := s.descent(w)
	s.add(mu, exact, s.times(e.Alpha, w), s.times(-e.Alpha, mu))
	s.add(w, noisy, append(descent, s.timesRate(e.Scope, anchor), s.timesRate(-e.Scope, w))...)

	outer := func(atEnd, otherwise float64) Schedule {
		return func(t int64) float64 {
			if t%e.InnerSteps == 0 {
				return atEnd
			}
			return otherwise
		}
	}
	pull := e.OuterRate * e.Scope
	s.add(w, exact, s.term(outer(pull, 0), mu), s.term(outer(-pull, 0), w))
	s.set(anchor, exact, s.term(outer(0, 1), anchor), s.term(outer(1, 0), w))
	s.set(mu, exact, s.term(outer(0, 1), mu), s.term(outer(1, 0), w))
}

// Adam is Kingma and Ba's method on a gradient that already has the noise:
//
//	U = ḡ(W) − ζ/γ
//	M ← β₁·M + (1 − β₁)·U
//	S ← β₂·S + (1 − β₂)·U²
//	W ← W − γ·M/(1 − β₁ᵗ) / (√(S/(1 − β₂ᵗ)) + ε)
//
// The examples reach it only through −γ·ḡ + ζ, as they do every other method, so the same bounds hold. A step whose γ
// is 0 costs those bounds nothing, so it leaves M and S as they are too.
type Adam struct {
	Beta1, Beta2, Epsilon float64 // usually 0.9, 0.999 and 10⁻⁸
}

func (Adam) name() string { return "adam" }

func (a Adam) check() error {
	if !isFraction(a.Beta1) || !isFraction(a.Beta2) || max(a.Beta1, a.Beta2) == 1 || !isMagnitude(a.Epsilon) ||
		a.Epsilon < leastNormal {
		return errors.New("the method Adam needs Beta1 and Beta2 in [0, 1), and a finite Epsilon above 0")
	}
	return nil
}

func (a Adam) write(s *step) {
	ifMoving := func(value Schedule) Schedule {
		return func(t int64) float64 {
			if rate := s.Rate(t); rate < leastNormal || !isMagnitude(s.Sigma(t)/rate) {
				return 0
			}
			return value(t)
		}
	}
	u := s.scratch()
	update := s.add(u, noisy, s.descent(s.weights)...)
	update.Replace = true
	scalars := []int{update.Noise}
	for _, term := range update.Terms {
		scalars = append(scalars, term.Scalar)
	}
	for _, k := range scalars { // U is Langevin's step over −γ
		own := s.scalars[k]
		s.scalars[k] = ifMoving(func(t int64) float64 { return -own(t) / s.Rate(t) })
	}
	s.Actions = append(s.Actions, &plan.Adam{
		Target: s.weights, First: s.keep("first_moment", nil), Second: s.keep("second_moment", nil), Source: u,
		Scalar: s.Scalars, Epsilon: a.Epsilon,
	})
	s.scalar(ifMoving(Constant(1 - a.Beta1)))
	s.scalar(ifMoving(Constant(1 - a.Beta2)))
	s.scalar(ifMoving(func(t int64) float64 { return s.Rate(t) / (1 - math.Pow(a.Beta1, float64(t))) }))
	s.scalar(func(t int64) float64 { return 1 / math.Sqrt(1-math.Pow(a.Beta2, float64(t))) })
}

// leastNormal is the least float32 that no device takes for 0.
const leastNormal = 0x1p-126

// NoiseUnderflows reports whether a σ is above 0, but so small that a device may take it for 0.
func NoiseUnderflows(sigma float64) bool { return sigma > 0 && sigma/math.Sqrt2 < leastNormal }

// isMagnitude reports whether x is neither negative nor beyond float32.
func isMagnitude(x float64) bool { return x >= 0 && x <= math.MaxFloat32 }

func isFraction(x float64) bool { return x >= 0 && x <= 1 }
