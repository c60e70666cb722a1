package bench

import (
	"slices"
	"time"

	"genbound/internal/plan"
)

// A trainer compiles these programs, in this order.
const (
	training = iota
	evaluation
)

// watcher is a device that notes what a trainer compiles on it.
type watcher struct {
	plan.Device
	plan.Engine
	plan       *plan.Plan
	profile    *plan.Profile // of training; may be nil
	programs   []plan.Program
	operations []float64
}

func (w *watcher) Load(p *plan.Plan, maxChunk int) (engine plan.Engine, err error) {
	w.plan = p
	w.Engine, err = plan.Load(w.Device, p, maxChunk)
	return w, err
}

func (w *watcher) Compile(script *plan.Script) (plan.Program, error) {
	if len(w.programs) == training {
		script.Profile = w.profile
	}
	total := 0.0
	for _, call := range script.Calls(w.plan, w.Chunk()) {
		total += call.Operations
	}
	program, err := w.Engine.Compile(script)
	w.programs, w.operations = append(w.programs, program), append(w.operations, total)
	return program, err
}

func (w *watcher) forget() {
	if w.profile != nil {
		clear(w.profile.Times)
		w.profile.Steps = 0
	}
}

func (w *watcher) evaluationRate(budget time.Duration) (float64, error) {
	block, started := &plan.Block{Steps: 1, Stats: make([]plan.Stats, 2)}, time.Now()
	for done := 1.0; ; done++ {
		if err := w.programs[evaluation].Run(block); err != nil || time.Since(started) >= budget {
			return done * w.operations[evaluation] / time.Since(started).Seconds(), err
		}
	}
}

// Kernel is one kernel's part of a step, over all chunks.
type Kernel struct {
	Name, Layer string
	Time        time.Duration
	Operations  float64
}

func (w *watcher) kernels() (kernels []Kernel) {
	if w.profile == nil {
		return nil
	}
	for i, call := range w.profile.Calls {
		at := slices.IndexFunc(kernels, func(k Kernel) bool { return k.Name == call.Name && k.Layer == call.Layer })
		if at < 0 {
			at, kernels = len(kernels), append(kernels, Kernel{Name: call.Name, Layer: call.Layer})
		}
		kernels[at].Time += w.profile.Times[i] / time.Duration(w.profile.Steps)
		kernels[at].Operations += call.Operations
	}
	return kernels
}
