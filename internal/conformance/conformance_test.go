package conformance

import (
	"math"
	"slices"
	"strings"
	"testing"

	"genbound/cpu"
	"genbound/internal/expect"
	"genbound/internal/plan"
)

func TestComparisonRefusesWhatIsNotClose(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, pair := range [][2][]float64{
		{{nan}, {1}}, {{1}, {nan}}, {{nan}, {nan}}, {{inf}, {inf}}, {{1}, {inf}}, {{1e-30}, {0}}, {{1.0002}, {1}},
		{{1}, {1, 0}},
	} {
		check := comparison{tolerance: stepTolerance}
		check.compare("wrong", pair[0], pair[1])
		check.compareNumber("right", 1, 1)
		expect.Error(t, check.err, "wrong")
	}
}

// faulty is a device that makes one of the usual mistakes.
type faulty struct {
	plan.Device
	plan.Engine
	plan.Program
	script func(*plan.Script)
	block  func(*plan.Block)
}

func (f faulty) Load(p *plan.Plan, chunk int) (engine plan.Engine, err error) {
	f.Engine, err = plan.Load(f.Device, p, chunk)
	return f, err
}

func (f faulty) Compile(script *plan.Script) (program plan.Program, err error) {
	if f.script != nil {
		f.script(script)
	}
	f.Program, err = f.Engine.Compile(script)
	return f, err
}

func (f faulty) Run(block *plan.Block) error {
	changed := *block
	changed.Scalars = slices.Clone(block.Scalars)
	if f.block != nil {
		f.block(&changed)
	}
	return f.Program.Run(&changed)
}

func TestSuiteCatchesFaults(t *testing.T) {
	device, err := cpu.New(1)
	expect.Success(t, err)
	scaleScalars := func(b *plan.Block) {
		for i := range b.Scalars {
			b.Scalars[i] *= math.Sqrt2
		}
	}
	ignoreClip := func(s *plan.Script) {
		for i, action := range s.Actions {
			if pass, ok := action.(*plan.Pass); ok {
				unclipped := *pass
				unclipped.Clip, s.Actions[i] = 0, &unclipped
			}
		}
	}
	for name, fault := range map[string]faulty{
		"step, fc:9":            {script: ignoreClip},
		"20 steps, fc:9":        {block: func(b *plan.Block) { clear(b.Indices) }},
		"noise stream, Laplace": {block: func(b *plan.Block) { b.FirstStep = 1 }},
		"drift":                 {block: func(b *plan.Block) { b.FirstStep = int64(uint32(b.FirstStep)) }},
		"stationary variance":   {block: scaleScalars},
		"halt":                  {block: func(b *plan.Block) { clear(b.Indices) }},
	} {
		fault.Device = device
		checks := Checks(0)
		check := checks[slices.IndexFunc(checks, func(c Check) bool { return strings.HasPrefix(c.Name, name) })]
		if _, err := check.Run(fault); err == nil {
			t.Errorf("%q passes a faulty device", check.Name)
		}
	}
}
