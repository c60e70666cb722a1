package train

import (
	"fmt"
	"strings"

	"genbound/bounds"
	"genbound/internal/guarantee"
	"genbound/sgld"
)

// headline is the progress line's figures, each with the step that it is of. The loss and the bound come from the
// latest row. The accuracy and the certificate need an evaluation, which may be many steps older.
func headline(setting bounds.Setting, latest, evaluated sgld.Row) string {
	var current []string
	if latest.Gradients != nil {
		current = append(current, fmt.Sprintf("batch loss %.4g", latest.Gradients.BatchLoss))
	}
	leading := guarantee.Leading(guarantee.Bounds(setting, latest.Bounds))
	if leading.Value != nil && claimOf(evaluated) == nil {
		current = append(current, leading.Name+" "+leading.Short()+unlessItHolds(leading.Condition))
	}
	if evaluated.Evaluation == nil { // the run was resumed between two
		return atStep(latest.Step, current)
	}
	measured := []string{fmt.Sprintf("accuracy %.3f", evaluated.Evaluation.TrainAccuracy)}
	if c := claimOf(evaluated); c != nil {
		measured = append(measured, "certificate "+bounds.RoundedUp(c.Value)+unlessItHolds(c.Condition))
	}
	if latest.Step == evaluated.Step {
		return atStep(latest.Step, append(measured, current...))
	}
	return atStep(latest.Step, current) + "; " + atStep(evaluated.Step, measured)
}

func atStep(step int64, figures []string) string {
	if figures == nil {
		return ""
	}
	return fmt.Sprintf("at step %d: %s", step, strings.Join(figures, ", "))
}

func unlessItHolds(condition bounds.Condition) string {
	if condition == bounds.Holds {
		return ""
	}
	return fmt.Sprintf(" (condition %s)", condition)
}
