package run

import (
	"testing"

	"genbound/bounds"
	"genbound/internal/expect"
	"genbound/internal/store"
	"genbound/sgld"
)

func TestTheProgressLineSaysOfWhichStepEachFigureIs(t *testing.T) {
	row := func(step int64, bound float64) stepRow {
		return stepRow{
			Row:    sgld.Row{Step: step, Gradients: &sgld.Gradients{BatchLoss: 0.5}},
			bounds: []store.Bound{{Name: "Theorem 9", Condition: bounds.Holds, Value: new(store.Number(bound))}},
		}
	}
	evaluated := row(100, 0.25)
	evaluated.Evaluation = &sgld.Evaluation{TrainAccuracy: 0.75}
	expect.Equal(t, "at an evaluation", headline(evaluated, evaluated),
		"at step 100: accuracy 0.750, batch loss 0.5, Theorem 9 0.25")
	expect.Equal(t, "between two", headline(row(300, 0.375), evaluated),
		"at step 300: batch loss 0.5, Theorem 9 0.375; at step 100: accuracy 0.750")
	expect.Equal(t, "after resuming", headline(row(300, 0.375), stepRow{}), "at step 300: batch loss 0.5")
	expect.Equal(t, "before its first row", headline(stepRow{}, stepRow{}), "")
}
