package run

import (
	"fmt"
	"strings"

	"genbound/bounds"
	"genbound/internal/config"
)

// headline is the progress line's figures, each with the step that it is of. The loss and the bound come from the
// latest row. The accuracy and the certificate need an evaluation, which may be many steps older. A resumed run
// has neither at first.
func headline(latest, evaluated stepRow) string {
	var current []string
	if latest.Gradients != nil {
		current = append(current, fmt.Sprintf("batch loss %.4g", latest.Gradients.BatchLoss))
	}
	if evaluated.Evaluation == nil {
		return atStep(latest.Step, current)
	}
	measured := []string{fmt.Sprintf("accuracy %.3f", evaluated.Evaluation.TrainAccuracy)}
	if c := evaluated.certificate; c != nil {
		measured = append(measured, "certificate "+c.Short()+unlessItHolds(c.Condition))
	} else if leading := config.Leading(latest.bounds); leading.Value != nil {
		current = append(current, leading.Name+" "+leading.Value.Short()+unlessItHolds(leading.Condition))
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
