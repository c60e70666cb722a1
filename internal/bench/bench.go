// Package bench times a step of the real training loop, on generated data.
package bench

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"genbound/graph"
	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/sgld"
)

// Workload is a model and a batch size.
type Workload struct {
	Name, Model string
	N, Batch    int
	Clip        float64
	CIFAR       bool // images of 3×32×32, not 1×28×28
	Certify     bool
	Twins       int
}

// Spec is the workload's model.
func (w Workload) Spec() network.Spec {
	spec := network.Spec{Layers: w.Model, Channels: 1, Height: 28, Width: 28, Classes: 10}
	if w.CIFAR {
		spec.Channels, spec.Height, spec.Width = 3, 32, 32
	}
	return spec
}

// Workloads are those of the paper's Figures 1, 3 and 4, Figure 3's for other images and for the wider AlexNet,
// and a residual network.
var Workloads = []Workload{
	{Name: "mlp-gld", Model: "mlp", N: 10000, Batch: 10000},
	{Name: "mlp-sgld", Model: "mlp", N: 5000, Batch: 500},
	{Name: "alexnet-sgld", Model: "alexnet", N: 5000, Batch: 500},
	{Name: "alexnet-clip", Model: "alexnet", N: 250, Batch: 10, Clip: 1},
	{Name: "alexnet-zhang-sgld", Model: "alexnet-zhang", N: 1000, Batch: 500},
	{Name: "cifar10-mlp-sgld", Model: "mlp", N: 5000, Batch: 500, CIFAR: true},
	{Name: "cifar10-alexnet-sgld", Model: "alexnet", N: 5000, Batch: 500, CIFAR: true},
	{Name: "cifar10-alexnet-zhang-sgld", Model: "alexnet-zhang", N: 1000, Batch: 500, CIFAR: true},
	{Name: "cifar10-resnet20-sgld", Model: "resnet20", N: 1024, Batch: 128, CIFAR: true},
}

// Result is the speed of a workload.
type Result struct {
	// Step has norms and bounds included. It is the median over five windows. For several runs at once it is
	// the device's time for a step of any of them.
	Step time.Duration
	// Setup is the time until the first run could start, in which a GPU makes its Choices and checks itself.
	Setup   time.Duration
	Choices *plan.Choices
	// BusyCores is the process's CPU time over the time that passed. A host that waits for a GPU should need little.
	BusyCores float64
	// Operations are those of [plan.Layer.Operations] in one step, and in a second of evaluation.
	Operations, EvaluationRate float64
	Kernels                    []Kernel // if asked for
}

// Options say how to measure.
type Options struct {
	Budget    time.Duration
	Runs      int  // that share the device
	Breakdown bool // by kernel, which makes a GPU wait after each
}

// Time measures a workload for about as long as the budget.
func Time(ctx context.Context, device plan.Device, w Workload, options Options) (result Result, err error) {
	model, err := network.New(w.Spec())
	if err != nil {
		return result, err
	}
	watched := &watcher{Device: device}
	if options.Breakdown {
		watched.profile = &plan.Profile{}
	}
	var trainers []*sgld.Trainer
	defer func() {
		for _, trainer := range trainers {
			err = errors.Join(err, trainer.Close())
		}
	}()
	train, started := Generate(sizesOf(model), w.N), time.Now()
	for on := plan.Device(watched); len(trainers) < options.Runs; on = device {
		trainer, err := newTrainer(on, model, train, w)
		if err != nil {
			return result, err
		}
		trainers, result.Setup = append(trainers, trainer), cmp.Or(result.Setup, time.Since(started))
	}
	started, used := time.Now(), processorTime()
	if result.Step, err = measure(ctx, trainers, 5, options.Budget, watched.forget); err != nil {
		return result, err
	}
	result.BusyCores = (processorTime() - used).Seconds() / time.Since(started).Seconds()
	result.Operations = watched.operations[training]
	result.Kernels = watched.kernels()
	result.Choices = watched.Choices()
	result.EvaluationRate, err = watched.evaluationRate(options.Budget / 10)
	return result, err
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Glance is a rough time for a step of any model, from one block of steps.
func Glance(ctx context.Context, device plan.Device, model *network.Network, batch int) (time.Duration, error) {
	trainer, err := newTrainer(device, model, Generate(sizesOf(model), batch), Workload{Batch: batch})
	if err != nil {
		return 0, err
	}
	step, err := measure(ctx, []*sgld.Trainer{trainer}, 1, 0, func() {})
	return step, errors.Join(err, trainer.Close())
}

func newTrainer(device plan.Device, model *network.Network, train plan.Examples, w Workload) (*sgld.Trainer, error) {
	var twins *sgld.Twins
	if w.Twins > 0 {
		twins = &sgld.Twins{Examples: Generate(sizesOf(model), w.Twins)}
	}
	return sgld.New(device, (*graph.Model)(model), model.Uniform(0), train, Generate(sizesOf(model), 1), sgld.Settings{
		Batch: w.Batch, Clip: w.Clip, Steps: math.MaxInt64, EvalEvery: math.MaxInt64, LogEvery: 1,
		Rate: sgld.Constant(1e-3), Sigma: sgld.Constant(1e-5 * math.Sqrt2), Certify: w.Certify, Twins: twins,
	})
}

// measure runs the trainers at once, until each has timed so many windows. It calls warmed after the first trainer's
// first block, which it does not count.
func measure(ctx context.Context, trainers []*sgld.Trainer, windows int, budget time.Duration,
	warmed func()) (time.Duration, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var timed atomic.Int64
	var running sync.WaitGroup
	times := make([][]time.Duration, len(trainers))
	for i, trainer := range trainers {
		var opened time.Time
		var openedAt int64
		progress := func(step int64) {
			switch {
			case openedAt == 0 && i == 0:
				warmed()
			case openedAt == 0:
			case time.Since(opened) < budget/time.Duration(windows) || len(times[i]) == windows:
				return
			default:
				times[i] = append(times[i], time.Since(opened)/time.Duration(step-openedAt))
				if timed.Add(1) == int64(windows*len(trainers)) {
					stop(nil)
				}
			}
			opened, openedAt = time.Now(), step
		}
		running.Go(func() { stop(trainer.Run(ctx, sgld.Observer{Progress: progress})) })
	}
	running.Wait()
	rate := 0.0
	for _, own := range times {
		if len(own) < windows {
			return 0, context.Cause(ctx)
		}
		slices.Sort(own)
		rate += 1 / float64(own[windows/2])
	}
	return time.Duration(1 / rate), nil
}
