package train

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"genbound/internal/config"
)

const maxFormulaBytes = 1000

// formula is arithmetic in the step t and the step size lr. All its numbers are float64, and it cannot loop.
type formula func(t, lr float64) float64

var (
	ofOneNumber = map[string]func(float64) float64{
		"-": func(x float64) float64 { return -x }, "+": func(x float64) float64 { return x },
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log,
		"log2": math.Log2, "log10": math.Log10, "sin": math.Sin, "cos": math.Cos, "tanh": math.Tanh,
	}
	ofTwoNumbers = map[string]func(x, y float64) float64{
		"+": func(x, y float64) float64 { return x + y }, "-": func(x, y float64) float64 { return x - y },
		"*": func(x, y float64) float64 { return x * y }, "/": func(x, y float64) float64 { return x / y },
		"%": func(x, y float64) float64 { return x - y*math.Floor(x/y) }, // with the sign of y, as in Python
		"^": math.Pow, "**": math.Pow, "pow": math.Pow, "min": math.Min, "max": math.Max,
	}
)

// formulaField keeps a formula's text beside its function. That of σ may use lr.
func formulaField(target *formula, kept *string, withRate bool) config.Field {
	names := map[string]formula{"t": func(t, _ float64) float64 { return t }, "pi": constant(math.Pi),
		"e": constant(math.E)}
	if withRate {
		names["lr"] = func(_, lr float64) float64 { return lr }
	}
	return config.Bind(kept, func(text string) (string, error) {
		if len(text) > maxFormulaBytes {
			return "", fmt.Errorf("must have at most %d bytes", maxFormulaBytes)
		}
		// The parser would take Python's floor division for a comment.
		if strings.Contains(text, "//") || strings.Contains(text, "/*") {
			return "", errors.New("must have floor(a/b) in place of a//b, and no comments")
		}
		tree, err := parser.Parse(text)
		if err == nil {
			*target, err = compile(tree.Node, names)
		}
		if err != nil {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			return "", fmt.Errorf("must be arithmetic in %s, with functions such as sqrt, exp, cos, floor and min (%s)",
				strings.Join(slices.Sorted(maps.Keys(names)), ", "), cause)
		}
		return text, nil
	})
}

func constant(value float64) formula { return func(_, _ float64) float64 { return value } }

func compile(node ast.Node, names map[string]formula) (formula, error) {
	switch node := node.(type) {
	case *ast.IntegerNode:
		return constant(float64(node.Value)), nil
	case *ast.FloatNode:
		return constant(node.Value), nil
	case *ast.IdentifierNode:
		if known := names[node.Value]; known != nil {
			return known, nil
		}
		return nil, fmt.Errorf("%s is unknown", node.Value)
	case *ast.UnaryNode:
		return compileCall(node.Operator, names, node.Node)
	case *ast.BinaryNode:
		return compileCall(node.Operator, names, node.Left, node.Right)
	case *ast.BuiltinNode:
		return compileCall(node.Name, names, node.Arguments...)
	case *ast.CallNode:
		return compileCall(node.Callee.String(), names, node.Arguments...)
	}
	return nil, errors.New("it has something else")
}

func compileCall(name string, names map[string]formula, arguments ...ast.Node) (_ formula, err error) {
	one, two := ofOneNumber[name], ofTwoNumbers[name]
	if (len(arguments) != 1 || one == nil) && (len(arguments) != 2 || two == nil) {
		return nil, fmt.Errorf("there is no %s of %d numbers", name, len(arguments))
	}
	var operands [2]formula
	for i, argument := range arguments {
		if operands[i], err = compile(argument, names); err != nil {
			return nil, err
		}
	}
	if len(arguments) == 1 {
		return func(t, lr float64) float64 { return one(operands[0](t, lr)) }, nil
	}
	return func(t, lr float64) float64 { return two(operands[0](t, lr), operands[1](t, lr)) }, nil
}

// checkedSteps are those whose formulas are checked before a run. The trainer checks each later one when it comes.
const checkedSteps = 1_000_000

// soundFormulas holds the schedules that have passed their check, since the runs of a sweep mostly share one.
var soundFormulas sync.Map

func (c *Command) checkFormulasOnce() error {
	key := fmt.Sprint(c.RateFormula, "\n", c.SigmaFormula, "\n", c.Rate, c.RateDecay, c.Steps, c.StandsFor())
	if _, isSound := soundFormulas.Load(key); isSound {
		return nil
	}
	err := c.checkFormulas()
	if err == nil {
		soundFormulas.Store(key, true)
	}
	return err
}

// checkFormulas names the first step at which a formula gives a value that no device can take.
func (c *Command) checkFormulas() error {
	for _, schedule := range []struct {
		key string
		at  func(int64) float64
	}{{"lr-formula", c.RateAt}, {"sigma-formula", c.SigmaAt}} {
		for step := int64(1); c.Given.Has(schedule.key) && step <= min(max(1, c.Steps), checkedSteps); step++ {
			if value := schedule.at(step); !(value >= 0 && value <= math.MaxFloat32) {
				return fmt.Errorf("--%s gives %g at step %d, and must be finite and not negative at every step",
					schedule.key, value, step*c.StandsFor())
			}
		}
	}
	return nil
}
