package config

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"genbound/internal/onnx"
)

// Settings are one run's.
type Settings struct {
	*Common
	Command Command
	list    List // the command's, whose fields point here
}

// Common are the settings that more than one command may have. Those that a command does not list stay zero.
type Common struct {
	Out string
	Files

	N int64 // 0 until resolved: all
	// Held-out examples give a certificate, and set-aside ones give constants. Neither is among the N.
	Holdout, SetAside            int64
	Corrupt                      float64
	Binary                       bool
	Normalize, Features          string
	Model, Init                  string
	Freeze                       string // patterns for the tensors that keep their values
	NewHead, PretrainedElsewhere bool
	// NormalizeGiven is false for a default, which gives way to the data and to what a file of initial weights says.
	NormalizeGiven bool

	Batch, Steps int64 // a step of margin's is an epoch
	FullBatch    bool
	Rate         float64
	Speedup      int64

	Delta float64
	Tries int64

	EvalEvery, LogEvery      int64
	SaveAt                   []int64
	Seed, DataSeed, InitSeed int64
	Device                   string
	TF32                     bool
	Threads                  int64
	CheckpointEvery          Interval
	TimeLimit                time.Duration // 0 for none

	// Given are the values that the user gave, with the defaults that depend on them.
	Given      Values
	batchGiven bool
	original   Values // the settings before the speedup was applied, if there is one
}

// Name is the command's.
func (s *Settings) Name() string { return s.Command.About().Name }

// Unit is what the run counts: "step" or "epoch".
func (s *Settings) Unit() string { return s.Command.About().Unit }

// InitIsFile reports whether Init names a file, not a distribution.
func (c *Common) InitIsFile() bool {
	return !slices.Contains([]string{"uniform", "he", "zero", "prior"}, c.Init)
}

// VariesExamples reports whether the run sees its examples in another way at each step.
func (c *Common) VariesExamples() bool { return c.Given.Has("augment") }

// ModelIsFile reports whether Model names a file, not layers.
func (c *Common) ModelIsFile() bool { return onnx.IsPath(c.Model) }

// Sizes are what the settings must fit.
type Sizes struct {
	Train, Test, Weights int
	Shape                [3]int // channels, height and width
}

// Fit settles n and the batch, and checks whatever depends on the data or the model.
func (s *Settings) Fit(sizes Sizes) error {
	if s.Holdout > 0 && s.Holdout+max(1, s.N) > int64(sizes.Train) {
		return fmt.Errorf("--holdout %d and %d to train on are more than the %d training examples in %s; lower "+
			"--holdout or --n", s.Holdout, max(1, s.N), sizes.Train, s.Data)
	}
	s.N = cmp.Or(s.N, int64(sizes.Train)-s.Holdout-s.SetAside)
	if s.FullBatch || !s.batchGiven && s.Batch > s.N {
		s.Batch = s.N
	}
	switch {
	case s.N > int64(sizes.Train):
		return fmt.Errorf("--n %d is more than the %d training examples in %s; lower it, or drop it to use all", s.N,
			sizes.Train, s.Data)
	case s.Batch > s.N:
		return fmt.Errorf("--batch %d is larger than the n = %d training examples; lower it, or use --batch full",
			s.Batch, s.N)
	}
	return s.Command.Fit(sizes)
}
