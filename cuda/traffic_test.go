//go:build gpu

package cuda

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"genbound/graph"
	"genbound/internal/bench"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/sgld"
)

// traffic is the calls that the stand-in has had from outside captures, and the bytes they copied.
type traffic map[string]int

// trafficOf returns the traffic of some work.
func trafficOf(t *testing.T, work func()) traffic {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace")
	t.Setenv("STANDIN_TRACE", path)
	work()
	expect.Success(t, os.Unsetenv("STANDIN_TRACE"))
	lines, _ := os.ReadFile(path)
	total := traffic{}
	for line := range bytes.Lines(lines) {
		var event traffic
		expect.Success(t, json.Unmarshal(line, &event))
		for name, amount := range event {
			total[name] += amount
		}
	}
	return total
}

// counted is a device that notes the traffic of each block of training steps.
type counted struct {
	plan.Device
	plan.Engine
	plan.Program
	t      *testing.T
	steps  []int
	blocks []traffic
}

func (c *counted) Load(p *plan.Plan, maxChunk int) (engine plan.Engine, err error) {
	c.Engine, err = plan.Load(c.Device, p, maxChunk)
	return c, err
}

func (c *counted) Compile(script *plan.Script) (plan.Program, error) {
	program, err := c.Engine.Compile(script)
	if c.Program != nil { // the evaluation
		return program, err
	}
	c.Program = program
	return c, err
}

func (c *counted) Run(block *plan.Block) (err error) {
	c.steps = append(c.steps, block.Steps)
	c.blocks = append(c.blocks, trafficOf(c.t, func() { err = c.Program.Run(block) }))
	return err
}

func TestAStepIsOneLaunchAndABlockOneWait(t *testing.T) {
	const batch, scalars, clockBytes, statsBytes = 3, 3, 16, 88 // the scalars are −γ, −γλ and σ/√2
	spec := network.Spec{Layers: "conv:2:2,pool:2", Channels: 1, Height: 3, Width: 3, Classes: 2}
	model, err := network.New(spec)
	expect.Success(t, err)
	device := &counted{Device: standIn(t).Variant("fused"), t: t}
	trainer, err := sgld.New(device, (*graph.Model)(model), model.Uniform(0), bench.Generate(spec, 9),
		bench.Generate(spec, 2), sgld.Settings{
			Batch: batch, Steps: 40, EvalEvery: 40, LogEvery: 1, Clip: 1, WeightDecay: 0.1, Rate: sgld.Constant(0.1),
			Sigma: sgld.Constant(0.1),
		})
	expect.Success(t, err)
	expect.Success(t, errors.Join(trainer.Run(t.Context(), sgld.Observer{}), trainer.Close()))

	// The trainer sizes blocks by the clock, so one of a known length follows.
	engine, err := plan.Load(device.Device, model.Plan(), 9)
	expect.Success(t, err)
	defer func() { expect.Success(t, engine.Close()) }()
	set, _ := engine.Upload(bench.Generate(spec, 9))
	weights, _ := engine.NewVector(nil)
	gradient, _ := engine.NewVector(nil)
	script := &plan.Script{Scalars: scalars, MaxSteps: 20, Actions: []plan.Action{
		&plan.Pass{
			Weights: weights,
			Batch:   plan.Batch{Set: set, Count: batch, Drawn: true},
			Wanted:  plan.Wanted{Norms: true, Clip: 1, Gradient: gradient},
		},
		&plan.Update{Target: weights, Terms: []plan.Term{{Vector: gradient}}},
	}}
	device.Program, err = engine.Compile(script)
	expect.Success(t, err)
	expect.Success(t, device.Run(script.NewBlock(20)))

	for i, steps := range device.steps {
		delete(device.blocks[i], "events") // on which the one wait may be
		delete(device.blocks[i], "sleeps")
		expect.Equal(t, "traffic", device.blocks[i], traffic{
			"graph launches": steps, "waits": 1, "memsets": 1,
			"copies in": 3, "bytes in": clockBytes + steps*4*(batch+scalars), "copies out": 1,
			"bytes out": steps * statsBytes,
		})
	}
}

func TestReplaysDrawFreshNoise(t *testing.T) {
	model, err := network.New(network.Spec{Layers: "out", Channels: 1, Height: 20, Width: 20, Classes: 5})
	expect.Success(t, err)
	engine, err := plan.Load(standIn(t), model.Plan(), 1)
	expect.Success(t, err)
	defer func() { expect.Success(t, engine.Close()) }()
	sum, _ := engine.NewVector(nil)
	script := &plan.Script{Scalars: 1, MaxSteps: 16, Actions: []plan.Action{&plan.Update{Target: sum}}}
	program, err := engine.Compile(script)
	expect.Success(t, err)
	block := script.NewBlock(16)
	copy(block.Scalars, slices.Repeat([]float32{1}, 16))
	for _, block.FirstStep = range []int64{1, 17} {
		expect.Equal(t, "launches", trafficOf(t, func() { expect.Success(t, program.Run(block)) })["graph launches"],
			16)
	}
	values, squares := make([]float32, model.Plan().Size), 0.0
	expect.Success(t, engine.ReadVector(sum, values))
	for _, value := range values {
		squares += float64(value * value)
	}
	// Noise repeated within a block would give 512, and across blocks 64.
	expect.Near(t, "variance of 32 draws' sum", squares/float64(len(values)), 32, 5*math.Sqrt(2/float64(len(values))))
}

// compiled is an engine on which a step of a model has been built with the ways of our own, and the step's kernels.
func compiled(t *testing.T, layers string, batch int, clip float64) (*engine, int) {
	t.Helper()
	spec := network.Spec{Layers: layers, Channels: 1, Height: 28, Width: 28, Classes: 10}
	if layers == "resnet20" {
		spec.Channels, spec.Height, spec.Width = 3, 32, 32
	}
	model, err := network.New(spec)
	expect.Success(t, err)
	loaded, err := plan.Load(standIn(t).Variant("fused"), model.Plan(), batch)
	expect.Success(t, err)
	t.Cleanup(func() { expect.Success(t, loaded.Close()) })
	expect.Equal(t, "the batch is one chunk", loaded.Chunk(), batch)
	set, _ := loaded.Upload(bench.Generate(spec, 1))
	weights, _ := loaded.NewVector(nil)
	gradient, _ := loaded.NewVector(nil)
	kernels := trafficOf(t, func() {
		_, err = loaded.Compile(&plan.Script{MaxSteps: 1, Scalars: 1, Actions: []plan.Action{
			&plan.Pass{
				Weights: weights,
				Batch:   plan.Batch{Set: set, Count: batch, Drawn: true},
				Wanted:  plan.Wanted{Norms: true, Clip: clip, Gradient: gradient},
			},
			&plan.Update{Target: weights, Terms: []plan.Term{{Vector: gradient}}},
		}})
	})["captured"]
	expect.Success(t, err)
	return loaded.(*engine), kernels
}

func TestAStepHasFewKernels(t *testing.T) {
	for _, c := range []struct {
		layers      string
		batch, most int
		clip        float64
	}{{"mlp", 500, 12, 0}, {"mlp", 10000, 12, 0}, {"alexnet", 500, 18, 0}, {"alexnet", 10, 18, 1},
		{"resnet20", 128, 111, 0}} {
		_, kernels := compiled(t, c.layers, c.batch, c.clip)
		if t.Logf("%s has %d kernels for a batch of %d", c.layers, kernels, c.batch); kernels < 10 || kernels > c.most {
			t.Errorf("it may have %d", c.most)
		}
	}
}

func TestAnEvaluationReplaysOneChunksGraph(t *testing.T) {
	e, _ := compiled(t, "conv:2:9:stride=9", 4, 0)
	spec := network.Spec{Channels: 1, Height: 28, Width: 28, Classes: 10}
	set, err := e.Upload(bench.Generate(spec, 83))
	expect.Success(t, err)
	var program plan.Program
	script := &plan.Script{MaxSteps: 1,
		Actions: []plan.Action{&plan.Pass{Weights: 1, Batch: plan.Batch{Set: set, Count: 83}}}}
	kernels := trafficOf(t, func() { program, err = e.Compile(script) })["captured"]
	expect.Success(t, err)
	expect.Equal(t, "the kernels are those of two chunks", kernels <= 12, true)
	for range 2 {
		block := script.NewBlock(1)
		expect.Equal(t, "launches", trafficOf(t, func() { expect.Success(t, program.Run(block)) })["graph launches"],
			21)
		zeros := 0.0 // which weights of zero predict
		for _, label := range bench.Generate(spec, 83).Labels {
			zeros += float64(flag(label == 0))
		}
		expect.Equal(t, "right answers", block.Stats[0].Correct, zeros)
		expect.Near(t, "loss", block.Stats[0].Loss, 83*math.Log(10), 1e-9)
	}
}

func TestTheHostSleepsUnlessABlockWillBeShort(t *testing.T) {
	e, _ := compiled(t, "out", 1, 0)
	p := e.programs[0]
	for last, want := range map[time.Duration]int{0: 1, longBlock / 10: 0, longBlock: 1} {
		p.stepTime = last
		got := trafficOf(t, func() { expect.Success(t, p.Run(p.script.NewBlock(1))) })["sleeps"]
		expect.Equal(t, fmt.Sprint("sleeps after a step of ", last), got, want)
		expect.Equal(t, "the block's time is noted", p.stepTime != last, true)
	}
}

// One card is held in the middle of a capture, while a whole run goes by on the other.
func TestACardThatCompilesHoldsUpNoOther(t *testing.T) {
	t.Setenv("STANDIN_CARDS", "2")
	held := newContext(standIn(t))
	other, err := New(1)
	expect.Success(t, err)
	expect.Success(t, held.doAlone(func() {
		held.own.capture([]func(){func() {
			weights, _ := train(t, other, 0.1)
			expectClose(t, weights, onCPU(t, 0.1), 1e-5)
		}})
	}))
	expect.Success(t, held.close())
}

func TestTheWideAlexNetNeedsNoPatches(t *testing.T) {
	e, _ := compiled(t, "alexnet-zhang", 500, 0)
	expect.Equal(t, "it has working arrays", len(e.scratches) > 0, true)
	for key := range e.scratches {
		expect.Equal(t, key.name+" is a matrix of patches", strings.Contains(key.name, "patches"), false)
	}
}

func TestAFifthTermIsRefused(t *testing.T) {
	e, _ := compiled(t, "out", 1, 0)
	_, err := e.Compile(&plan.Script{MaxSteps: 1, Scalars: 1,
		Actions: []plan.Action{&plan.Update{Target: 1, Terms: make([]plan.Term, 5)}}})
	expect.Error(t, err, "5 terms")
}
