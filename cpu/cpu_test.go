package cpu

import (
	"testing"

	"genbound/internal/bench"
	"genbound/internal/conformance"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/plan"
)

func TestConformance(t *testing.T) {
	for _, check := range conformance.Checks(2 * conformance.DefaultShapes) {
		for _, set := range usableKernelSets() {
			t.Run(set.name+"/"+check.Name, func(t *testing.T) {
				outcome, err := check.Run(&device{kernels: set, threads: 3})
				t.Log(outcome)
				expect.Success(t, err)
			})
		}
	}
}

const convolutional = "conv:20:3:pad=1,pool:2,conv:70:3,pool:2,fc:150,fc:70"

// withoutSkipping is a device that multiplies the zeros too.
type withoutSkipping struct{ *device }

func (d withoutSkipping) Load(p *plan.Plan, maxChunk int) (plan.Engine, error) {
	loaded, err := plan.Load(d.device, p, maxChunk)
	if err == nil {
		loaded.(*engine).marks = nil
	}
	return loaded, err
}

// stepper compiles a clipped step of 700 examples, which is two chunks.
func stepper(t *testing.T, d plan.Device, layers string) (run func(steps int) []plan.Stats, weights func() []float32) {
	t.Helper()
	spec := network.Spec{Layers: layers, Channels: 2, Height: 8, Width: 9, Classes: 5}
	model, err := network.New(spec)
	expect.Success(t, err)
	p := model.Plan()
	engine, err := plan.Load(d, p, 700)
	expect.Success(t, err)
	t.Cleanup(func() { expect.Success(t, engine.Close()) })
	set, _ := engine.Upload(bench.Generate(spec, 700))
	vector, _ := engine.NewVector(p.Flatten(model.He(1)))
	gradient, _ := engine.NewVector(nil)
	script := &plan.Script{Scalars: 1, Actions: []plan.Action{
		&plan.Pass{
			Weights: vector,
			Batch:   plan.Batch{Set: set, Count: 700},
			Wanted:  plan.Wanted{Norms: true, Clip: 30, Gradient: gradient},
		},
		&plan.Update{Target: vector, Terms: []plan.Term{{Vector: gradient}}},
	}}
	program, err := engine.Compile(script)
	expect.Success(t, err)
	block := script.NewBlock(3)
	copy(block.Scalars, []float32{-0.01, -0.01, -0.01})
	run = func(steps int) []plan.Stats {
		block.Steps = steps
		expect.Success(t, program.Run(block))
		return block.Stats
	}
	return run, func() []float32 {
		values := make([]float32, p.Size)
		expect.Success(t, engine.ReadVector(vector, values))
		return values
	}
}

func TestResultsDoNotDependOnThreads(t *testing.T) {
	for _, set := range usableKernelSets() {
		run, weights := stepper(t, &device{kernels: set, threads: 1}, convolutional)
		wantStats, wantWeights := run(3), weights()
		for _, threads := range []int{2, 5, 16} {
			run, weights := stepper(t, &device{kernels: set, threads: threads}, convolutional)
			expect.Equal(t, set.name+" statistics", run(3), wantStats)
			expect.Equal(t, set.name+" weights", weights(), wantWeights)
		}
	}
}

// The widths end inside a vector, a slice of marks and a panel, or just on them, and 1,100 is deeper than one panel.
func TestSkippingZerosChangesNoResult(t *testing.T) {
	for _, layers := range []string{"fc:64,fc:128,fc:65", "fc:131,fc:3,fc:200,fc:33", "fc:70,fc:1100,fc:90"} {
		for _, set := range usableKernelSets() {
			run, weights := stepper(t, withoutSkipping{&device{kernels: set, threads: 2}}, layers)
			wantStats, wantWeights := run(2), weights()
			run, weights = stepper(t, &device{kernels: set, threads: 3}, layers)
			expect.Equal(t, layers+" "+set.name+" statistics", run(2), wantStats)
			expect.Equal(t, layers+" "+set.name+" weights", weights(), wantWeights)
		}
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	run, _ := stepper(t, &device{kernels: usableKernelSets()[0], threads: 1}, convolutional)
	expect.Equal(t, "allocations of three steps beside those of one",
		testing.AllocsPerRun(2, func() { run(3) }), testing.AllocsPerRun(2, func() { run(1) }))
}

func TestEnvironment(t *testing.T) {
	t.Setenv("SLURM_CPUS_PER_TASK", "1")
	t.Setenv("GENBOUND_CPU_KERNELS", "portable")
	device, err := New(0)
	expect.Success(t, err)
	expect.Equal(t, "device", device.String(), "cpu (portable kernels, threads: 1)")

	t.Setenv("GENBOUND_CPU_KERNELS", "neon")
	_, err = New(0)
	expect.Error(t, err, "neon", "portable")
}

func TestTooMuchMemoryIsRefused(t *testing.T) {
	var a arena
	expect.Equal(t, "a petabyte", allocate[float32](&a, 1<<48), nil)
	expect.Error(t, a.err, "too little memory", "smaller model")
}
