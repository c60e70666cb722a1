package sgld

import "genbound/bounds"

// Row is the state of a run after a step.
type Row struct {
	Step       int64
	Gradients  *Gradients  // nil for step 0
	Evaluation *Evaluation // nil where the step was not evaluated

	// Bounds has every logged bound with its verdict, and Totals the sums that give them, by the log's names.
	Bounds []bounds.Figure
	Totals bounds.Totals
	// Assumptions is the verdict on what all of them need.
	Assumptions bounds.Audit

	Audit bounds.Audit
	// Bound is the paper's, and NaN where the audit says [bounds.NoFormula]. With [Settings.NatsPerStep] both are NaN.
	Bound, BoundMixture float64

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
	HoldoutError                              float64 // with [Settings.Holdout]

	Certificate *Certificate // with [Settings.Certify] or [Settings.Holdout]
}

// ExampleSum is what one training example has cost the bound.
type ExampleSum struct {
	Term float64 // Σ a·‖g_i‖² after clipping, over its steps
	// Squares is Σ ‖g_i‖² alone, which is finite even without noise. It is NaN for a saved run that did not keep it.
	Squares float64
	Steps   int64 // at which it was in the probe or, for a probe of test examples, in the batch
}
