package conformance

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"genbound/internal/network"
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// DefaultShapes is the usual number of generated models.
const DefaultShapes = 40

// Relative L2 errors must stay under these, for each tensor.
const (
	stepTolerance       = 1e-4
	trajectoryTolerance = 1e-3
	largeNormTolerance  = 5e-5
	attackTolerance     = 1e-2
	tf32Tolerance       = 1e-2
)

// Check is one test of a device. On success Run says what it measured.
type Check struct {
	Name string
	Run  deviceCheck
	Role Role
}

// Role marks the quick checks that together reach every kernel of a GPU.
type Role int

// The roles.
const (
	Further   Role = iota // none
	ForAWay               // reaches the kernels in which its ways differ
	ForShared             // reaches kernels that all ways share
)

type deviceCheck = func(plan.Device) (outcome string, err error)

// newSharing returns a function that makes a check from its preparation. The reference is slow, so devices that take a
// check one after another share its results.
func newSharing() func(prepare func() (deviceCheck, error)) deviceCheck {
	var latest struct {
		owner *int
		check deviceCheck
		err   error
	}
	return func(prepare func() (deviceCheck, error)) deviceCheck {
		own := new(int)
		return func(device plan.Device) (string, error) {
			if latest.owner != own {
				latest.owner = own
				latest.check, latest.err = prepare()
			}
			if latest.err != nil {
				return "", latest.err
			}
			return latest.check(device)
		}
	}
}

// Checks is the suite, with the given number of generated models. It is the same at every call. Run one at a time.
func Checks(shapes int) (checks []Check) {
	sharing := newSharing()
	for _, c := range stepCases(shapes) {
		checks = append(checks, Check{"step, " + c.String(), sharing(c.stepCheck), c.role})
		if c.trajectory {
			checks = append(checks, Check{"20 steps, " + c.String(), sharing(c.trajectoryCheck), Further})
		}
	}
	for _, c := range append(methodCases(), pretrainedTwins()...) {
		checks = append(checks, Check{"20 steps, " + c.variant, sharing(c.trajectoryCheck), c.role})
	}
	for _, c := range plannerCases {
		checks = append(checks, Check{"planned steps, " + c.Layers, sharing(c.prepare), ForShared})
	}
	for _, c := range largeCases() {
		checks = append(checks, Check{"norm of a large image, " + c.String(), sharing(c.normCheck), Further})
	}
	return append(checks,
		Check{"a frozen body", sharing(bodyCase.bodyCheck), ForAWay},
		Check{"noise stream, Gaussian", gaussian.check, Further},
		Check{"noise stream, Laplace", laplace.check, Further},
		Check{"a drift against its noise", checkDriftSums, ForShared},
		Check{"an operation without a kernel", checkUnknownOp, ForShared},
		Check{"average of a long path", checkLongAverage, Further},
		Check{"drift below one ulp", checkDrift, Further},
		Check{"stationary variance", checkStationaryVariance, Further},
		Check{"losses in the log domain", checkScaledLoss, Further},
		Check{"attack on a linear model", checkAttack, ForShared},
		Check{"halt on non-finite values", checkHalt, ForAWay},
	)
}

func stepCases(shapes int) []testCase {
	return slices.Concat(fixedCases(), pretrainedCases(), generatedCases(shapes))
}

// TF32Checks are the suite for a device that rounds the factors of its products.
func TF32Checks() (checks []Check) {
	sharing := newSharing()
	for _, c := range smoothCases() {
		checks = append(checks, Check{"step, " + c.String(), sharing(c.stepCheck), ForAWay})
	}
	return append(checks, Check{"halt on non-finite values", checkHalt, ForAWay})
}

// Models are those of the suite's steps.
func Models(shapes int) (models []network.Spec) {
	for _, c := range stepCases(shapes) {
		models = append(models, c.Spec)
	}
	return models
}

// comparison keeps the largest error seen, and the first one that is too large.
type comparison struct {
	tolerance, worst float64
	err              error
}

// compare takes ‖got − want‖/‖want‖. Zeros must be matched exactly, and NaN never passes.
func (c *comparison) compare(name string, got, want []float64) {
	relative := math.Inf(1)
	if len(got) == len(want) {
		difference, size := 0.0, 0.0
		for i := range want {
			difference += (got[i] - want[i]) * (got[i] - want[i])
			size += want[i] * want[i]
		}
		relative = math.Sqrt(difference / size)
		if difference == 0 {
			relative = 0
		}
	}
	if relative < c.tolerance {
		c.worst = max(c.worst, relative)
	} else if c.err == nil {
		c.err = fmt.Errorf("%s: relative error %.3g is not under %g", name, relative, c.tolerance)
	}
}

func (c *comparison) compareNumber(name string, got, want float64) {
	c.compare(name, []float64{got}, []float64{want})
}

func (c *comparison) outcome() (string, error) { return fmt.Sprintf("error %.1e", c.worst), c.err }

// tensors lists weights in the graph's order.
func tensors(p *plan.Plan, weights network.Weights) [][]float64 {
	var list [][]float64
	for _, parameter := range p.Parameters {
		list = append(list, ops.Widened(weights[parameter.Name].Float32s()))
	}
	return list
}

// rig is an engine whose first error sticks, so that a check reads straight through.
type rig struct {
	engine plan.Engine
	plan   *plan.Plan
	err    error
}

func newRig(device plan.Device, p *plan.Plan, chunk int) *rig {
	engine, err := plan.Load(device, p, chunk)
	return &rig{engine, p, err}
}

func (r *rig) do(action func() error) {
	if r.err == nil {
		r.err = action()
	}
}

func (r *rig) upload(examples plan.Examples) (set plan.Set) {
	r.do(func() (err error) { set, err = r.engine.Upload(examples); return err })
	return set
}

func (r *rig) vector(values []float32) (vector plan.Vector) {
	r.do(func() (err error) { vector, err = r.engine.NewVector(values); return err })
	return vector
}

func (r *rig) read(vector plan.Vector) []float32 {
	values := make([]float32, r.plan.Size)
	r.do(func() error { return r.engine.ReadVector(vector, values) })
	return values
}

// readBuffer returns a buffer's leading rows in PyTorch's order.
func (r *rig) readBuffer(buffer plan.Buffer, rows int) []float64 {
	shape := r.plan.Buffers[buffer]
	stored, values := make([]float32, rows*shape.Size()), make([]float32, rows*shape.Size())
	r.do(func() error { return r.engine.ReadBuffer(buffer, stored) })
	plan.ChannelsFirst(values, stored, shape)
	return ops.Widened(values)
}

// run compiles a script and runs one block of it, after fill has set the block's inputs.
func (r *rig) run(script *plan.Script, steps int, fill func(*plan.Block)) *plan.Block {
	script.MaxSteps = steps
	block := script.NewBlock(steps)
	block.FirstStep = 1
	if fill != nil {
		fill(block)
	}
	r.do(func() error {
		program, err := r.engine.Compile(script)
		if err != nil {
			return err
		}
		return program.Run(block)
	})
	return block
}

// finish closes the engine. A device's own error comes before the verdict on its numbers.
func (r *rig) finish(outcome string, verdict error) (string, error) {
	if r.engine != nil {
		r.err = cmp.Or(r.err, r.engine.Close())
	}
	return outcome, cmp.Or(r.err, verdict)
}
