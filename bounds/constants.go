package bounds

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Constant is a number that a formula takes, as a flag of `genbound bound`.
type Constant struct {
	Name, Usage string
	Range       Range
	ForRuns     bool // it may also be given with run folders
}

// Range is the values that a constant may have.
type Range struct {
	least, most float64
	whole       bool
	description string
}

var (
	positive = Range{1e-300, 1e100, false, "a number from 1e-300 to 1e100"}
	count    = Range{1, 1 << 53, true, "a whole number from 1 to 2^53"}
)

// sharedConstants are those of several bounds.
var sharedConstants = []Constant{
	{"lipschitz", "the objective's Lipschitz constant `L`", positive, true},
	{"smoothness", "the objective's smoothness `M`", positive, true},
	{"c1", "the discretisation constant `C_1` of Theorems 15 and 39", positive, true},
	{"delta", "the chance `δ` that a certificate or the bound of Harel et al. fails",
		Range{1e-300, math.Nextafter(1, 0), false, "a number from 1e-300 to below 1"}, true},
	{"n", "`N` training examples", count, false},
	{"batch", "batch size `B`", count, false},
	{"steps", "`K` steps", count, false},
	{"lr", "constant step size `γ`", positive, false},
	{"sigma", "constant noise `σ`", positive, false},
	{"beta", "inverse temperature `β`", positive, false},
	{"weight-decay", "ℓ2 penalty `λ`", positive, false},
	{"time", "continuous time `T`, which may be inf", Range{1e-300, math.Inf(1), false, positive.description}, false},
	{"loss-bound", "`C`, which bounds the loss, in place of 1", positive, false},
}

// AllConstants are those that any bound takes.
func AllConstants() []Constant {
	all := slices.Clone(sharedConstants)
	for _, bound := range All() {
		all = append(all, bound.Constants...)
	}
	return all
}

// Parse reads a constant's value.
func (c Constant) Parse(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if inRange := value >= c.Range.least && value <= c.Range.most; err != nil || !inRange || c.Range.whole &&
		value != math.Trunc(value) {
		return 0, fmt.Errorf("--%s must be %s, not %q", c.Name, c.Range.description, text)
	}
	return value, nil
}

// Constants are numbers that the user gave, by name. The switch relaxed is 1. They note which of them a formula has
// used.
type Constants struct {
	values map[string]float64
	used   map[string]bool
}

// NewConstants wraps the given values.
func NewConstants(values map[string]float64) Constants { return Constants{values, map[string]bool{}} }

// Evaluate returns a bound's result from the constants alone, or nil if it needs a run.
func (c Constants) Evaluate(b *Bound) *Result {
	if b.ForConstants == nil {
		return nil
	}
	r := &Result{Name: b.Name, Limit: math.NaN(), Condition: Holds}
	if c.suffice(r, b.Needs...) {
		b.ForConstants(c, r)
	}
	return r
}

// Unused names the constants that no formula has used.
func (c Constants) Unused() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.values)), func(name string) bool { return c.used[name] })
}

// suffice leaves a result out unless the named constants are all given.
func (c Constants) suffice(r *Result, names ...string) bool {
	if missing := slices.DeleteFunc(slices.Clone(names), c.has); len(missing) > 0 {
		r.lower(NoFormula, "it needs --%s", strings.Join(missing, ", --"))
	}
	return r.Condition != NoFormula
}

func (c Constants) has(name string) bool {
	_, given := c.values[name]
	return given
}

// Get notes that a constant is used, and returns it if it was given.
func (c Constants) Get(name string) (value float64, given bool) { return c.value(name), c.has(name) }

func (c Constants) value(name string) float64 {
	c.used[name] = true
	return c.values[name]
}

func (c Constants) n() int             { return int(c.value("n")) }
func (c Constants) lossBound() float64 { return cmp.Or(c.value("loss-bound"), 1) }
func (c Constants) a() float64         { return A(c.value("lr"), c.value("sigma")) }

// lipschitz is taken on trust.
func (c Constants) lipschitz() lipschitz {
	return lipschitz{value: c.value("lipschitz"), source: "given", standing: Holds}
}

// worstCaseNeeds are the constants of worstCase.
var worstCaseNeeds = []string{"n", "batch", "steps", "lr", "sigma", "lipschitz"}

// worstCase gives a logged bound's value for steps that all have g_e = L², and returns such a step.
func (c Constants) worstCase(r *Result, relaxed bool, value func(Setting, Totals) float64) (Setting, Step) {
	l := r.use(c.lipschitz())
	s := Setting{N: c.n(), Batch: int(c.value("batch")), Clip: l, Relaxed: relaxed}
	step := Step{Rate: c.value("lr"), Sigma: c.value("sigma"), GradSqMean: l * l, TrainSqMean: l * l, MaxNorm: l}
	ofOneStep := Totals{"term_sum": 0, "mixture_sum": 0}
	ofOneStep.Add(s, step)
	r.Value, r.Limit = c.lossBound()*math.Sqrt(c.value("steps"))*value(s, ofOneStep), c.lossBound()
	return s, step
}
