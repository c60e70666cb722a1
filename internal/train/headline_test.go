package train

import (
	"testing"

	"genbound/bounds"
	"genbound/internal/expect"
	"genbound/sgld"
)

func TestTheProgressLineSaysOfWhichStepEachFigureIs(t *testing.T) {
	row := func(step int64, bound float64) sgld.Row {
		return sgld.Row{
			Step: step, Gradients: &sgld.Gradients{BatchLoss: 0.5},
			Bounds: []bounds.Figure{{Name: "Theorem 9", Value: bound, Audit: bounds.Audit{Condition: bounds.Holds}}},
		}
	}
	evaluated := row(100, 0.25)
	evaluated.Evaluation = &sgld.Evaluation{TrainAccuracy: 0.75}
	expect.Equal(t, "at an evaluation", headline(bounds.Setting{}, evaluated, evaluated),
		"at step 100: accuracy 0.750, batch loss 0.5, Theorem 9 0.25")
	expect.Equal(t, "between two", headline(bounds.Setting{}, row(300, 0.375), evaluated),
		"at step 300: batch loss 0.5, Theorem 9 0.375; at step 100: accuracy 0.750")
	expect.Equal(t, "before a resumed run's first", headline(bounds.Setting{}, row(300, 0.375), sgld.Row{}),
		"at step 300: batch loss 0.5, Theorem 9 0.375")
	expect.Equal(t, "before its first row", headline(bounds.Setting{}, sgld.Row{}, sgld.Row{}), "")
	expect.Equal(t, "without noise", headline(bounds.Setting{Noiseless: true}, evaluated, evaluated),
		"at step 100: accuracy 0.750, batch loss 0.5")
}
