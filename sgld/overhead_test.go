package sgld_test

import (
	"context"
	"iter"
	"math"
	"slices"
	"testing"
	"time"

	"genbound/cpu"
	"genbound/graph"
	"genbound/internal/expect"
	"genbound/sgld"
)

// BenchmarkOverhead gives a step's time with a certificate or with twins, over that without. The two trainers take
// turns at short blocks of steps, so that whatever else the machine does falls on both.
func BenchmarkOverhead(b *testing.B) {
	cpu.SpareProcessors()
	images := graph.Spec{Channels: 1, Height: 28, Width: 28, Classes: 10}
	certify := func(s *sgld.Settings) { s.Certify = true }
	twins := func(s *sgld.Settings) { s.Twins = &sgld.Twins{Examples: generate(images, 200)} }
	for _, w := range []struct {
		name, model string
		n, batch    int
		change      func(*sgld.Settings)
	}{
		{"certify/mlp-sgld", "mlp", 5000, 500, certify}, {"certify/alexnet-sgld", "alexnet", 5000, 500, certify},
		{"certify/alexnet-b10", "alexnet", 250, 10, certify}, {"certify/mlp-b10", "mlp", 250, 10, certify},
		{"200-twins/mlp-20000", "fc:500,fc:500", 20000, 20000, twins},
		{"200-twins/alexnet-20000", "alexnet", 20000, 20000, twins},
	} {
		b.Run(w.name, func(b *testing.B) {
			images.Layers = w.model
			model, err := graph.New(images)
			expect.Success(b, err)
			examples := generate(images, w.n)
			s := sgld.Settings{
				Batch: w.batch, Steps: math.MaxInt64, EvalEvery: math.MaxInt64, LogEvery: 1,
				Rate: sgld.Constant(1e-3), Sigma: sgld.Constant(1e-4),
			}
			plain := stepTimer(b, model, examples, s)
			w.change(&s)
			changed := stepTimer(b, model, examples, s)
			var ratios []float64
			for b.Loop() {
				first, second, third, fourth := plain(), changed(), changed(), plain()
				ratios = append(ratios, (second+third)/(first+fourth))
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[len(ratios)/2], "ratio")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// stepTimer returns a function that runs a trainer's next block, and gives the seconds of a step.
func stepTimer(b *testing.B, model *graph.Model, examples sgld.Examples, s sgld.Settings) func() float64 {
	b.Helper()
	device, err := cpu.New(0)
	expect.Success(b, err)
	trainer, err := sgld.New(device, model, model.Uniform(0), examples, examples, s)
	expect.Success(b, err)
	ctx, stop := context.WithCancel(b.Context())
	next, finish := iter.Pull(func(yield func(int64) bool) {
		_ = trainer.Run(ctx, sgld.Observer{Progress: func(step int64) {
			if !yield(step) {
				stop()
			}
		}})
	})
	b.Cleanup(func() { finish(); stop(); _ = trainer.Close() })
	done, _ := next()
	return func() float64 {
		started, before := time.Now(), done
		done, _ = next()
		return time.Since(started).Seconds() / float64(done-before)
	}
}
