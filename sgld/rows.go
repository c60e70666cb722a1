package sgld

import "genbound/bounds"

// Row is the state of a run after a step.
type Row struct {
	Step       int64
	Gradients  *Gradients  // nil for step 0
	Evaluation *Evaluation // nil where the step was not evaluated

	Sums  bounds.Sums
	Audit bounds.Audit
	// Bound is the paper's, and NaN where the audit says [bounds.NoFormula]. With [Settings.NatsPerStep] all three are
	// NaN, and so are the sums.
	Bound, BoundVariance, BoundMixture float64

	LogRatio float64     // Λ, with [Settings.Certify]
	Twins    *TwinBounds // nil without [Settings.Twins]
}

// Gradients are figures from the points where a row's steps took their gradients.
type Gradients struct {
	Rate, Sigma float64 // of the row's last step
	// Means over the row's steps.
	BatchLoss, GradSqMean, Variance, ClippedFraction float64
	MaxNorm                                          float64   // the largest ‖g_i‖ seen, before clipping
	LayerSqMeans                                     []float64 // each weight layer's part of GradSqMean, if asked for
}

// Evaluation is the performance of a row's output on the whole training and test sets.
type Evaluation struct {
	TrainLoss, TrainAccuracy                  float64
	TestLoss, TestAccuracy, CleanTestAccuracy float64
	Gap                                       float64 // training minus test accuracy

	Certificate *Certificate // with [Settings.Certify] or [Settings.Holdout]
}

// Certificate says that, with probability at least 1 − δ, the true 0/1 error of a row's output is at most Value.
//
// The examples must be independent draws, and the row, the seed and the settings chosen without a look at them. So must
// the model, the examples' scaling and the initial weights. With [Settings.Holdout] that goes for the held-out examples
// alone. For the best of K rows or runs, give each δ/K.
type Certificate struct {
	Value            float64
	Errors, Examples int // among the training examples, or the held-out ones
}

// ExampleSum is what one training example has cost the bound.
type ExampleSum struct {
	Term  float64 // Σ a·‖g_i‖² after clipping, over its steps
	Steps int64   // at which it was in the probe or, for a probe of test examples, in the batch
}
