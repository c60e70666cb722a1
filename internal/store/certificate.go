package store

import (
	"fmt"

	"genbound/bounds"
)

// Certificate is the record of a [bounds.Claim] on a network whose weights are on disk.
type Certificate struct {
	Value     float64  `json:"value"`
	TestError *float64 `json:"test_error"` // as measured; nil without a test set
	Step      int64    `json:"step"`
	Weights   string   `json:"weights"` // the file's name in the run's folder
	Sentence  string   `json:"sentence"`

	// δ is divided among Choices runs, Tries settings for each, and their steps. Spent is this certificate's share.
	Delta   float64 `json:"delta"`
	Choices int64   `json:"choices"`
	Tries   int64   `json:"tries"`
	Spent   float64 `json:"delta_spent"`

	Errors   int     `json:"errors"`
	Examples int     `json:"examples"`
	HeldOut  bool    `json:"held_out"`
	LogRatio *Number `json:"log_ratio,omitempty"` // Λ, unless the examples were held out
	PaidNats float64 `json:"paid_nats"`

	Condition bounds.Condition `json:"condition"`
	Reason    string           `json:"reason,omitempty"`
}

// Short is the value for people.
func (c Certificate) Short() string { return bounds.RoundedUp(c.Value) }

// ShortTestError is the test error for people, or empty if there is none.
func (c Certificate) ShortTestError() string {
	if c.TestError == nil {
		return ""
	}
	return fmt.Sprintf("%.4f", *c.TestError)
}

// Payment is for something that a run took from its examples.
type Payment struct {
	For  string  `json:"for"`
	Nats float64 `json:"nats"`
}

// Budget is what a run must remember to divide δ.
type Budget struct {
	PlannedStep int64 `json:"planned_step"` // at which it was first planned to end
	Runs        int64 `json:"runs"`         // that its sweep has ever had, or 1
}

// Repeats counts a run's examples that equal an earlier one.
type Repeats struct {
	InUse   int `json:"in_use"`
	Counted int `json:"counted"` // as errors, by its certificates
}
