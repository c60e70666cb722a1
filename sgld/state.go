package sgld

import (
	"fmt"
	"slices"

	"genbound/bounds"
	"genbound/internal/checkpoint"
)

// State is for genbound's checkpoints, and no part of the API. Call it between blocks of steps: before
// [Trainer.Run], from [Observer.Progress], or after a run that finished or whose context ended.
func (t *Trainer) State() (checkpoint.State, error) {
	l := t.ledger
	if l.open.steps == 0 {
		l.open = l.closed
	}
	state := checkpoint.State{
		Step: l.step, PendingSteps: l.open.steps, Condition: string(l.audit.Condition), Reason: l.audit.Reason,
		Vectors: map[string][]float32{}, Totals: map[string][]float64{}, Choices: t.step.engine.Choices(),
	}
	for name, figure := range l.figures() {
		state.Totals[name] = []float64{*figure}
	}
	state.Totals["pending_layer_sq"] = make([]float64, l.layers)
	copy(state.Totals["pending_layer_sq"], l.open.totals.LayerSqMeans)
	for _, example := range l.examples {
		state.Totals["example_terms"] = append(state.Totals["example_terms"], example.Term)
		state.Totals["example_steps"] = append(state.Totals["example_steps"], float64(example.Steps))
	}
	for name, vector := range t.step.kept {
		state.Vectors[name] = make([]float32, t.plan.Size)
		if err := t.step.engine.ReadVector(vector, state.Vectors[name]); err != nil {
			return state, err
		}
	}
	return state, nil
}

// Restore undoes [Trainer.State] before [Trainer.Run], and is no part of the API either.
func (t *Trainer) Restore(state checkpoint.State) (err error) {
	fits := func(name string, have, want int) bool {
		if have != want {
			err = fmt.Errorf("the checkpoint has %d values of %s, and this run needs %d", have, name, want)
		}
		return err == nil
	}
	l, layers, terms, steps := &t.ledger, state.Totals["pending_layer_sq"], state.Totals["example_terms"], state.Totals["example_steps"]
	l.step, l.open.steps = state.Step, state.PendingSteps
	l.audit = bounds.Audit{Condition: bounds.Condition(state.Condition), Reason: state.Reason}
	for name, figure := range l.figures() {
		if fits(name, len(state.Totals[name]), 1) {
			*figure = state.Totals[name][0]
		}
	}
	if fits("pending_layer_sq", len(layers), l.layers) {
		l.open.totals.LayerSqMeans = slices.Clone(layers)
	}
	if fits("example_terms", len(terms), len(l.examples)) && fits("example_steps", len(steps), len(l.examples)) {
		for i := range l.examples {
			l.examples[i] = ExampleSum{terms[i], int64(steps[i])}
		}
	}
	for name, vector := range t.step.kept {
		if fits(name, len(state.Vectors[name]), t.plan.Size) {
			err = t.step.engine.WriteVector(vector, state.Vectors[name])
		}
	}
	if err != nil {
		return err
	}
	return t.step.engine.Follow(state.Choices)
}

// figures are the ledger's single numbers, by their names in a checkpoint.
func (l *ledger) figures() map[string]*float64 {
	pending := &l.open.totals
	return map[string]*float64{
		"term_sum": &l.sums.Term, "a_sum": &l.sums.A, "variance_sum": &l.sums.Variance, "mixture_sum": &l.sums.Mixture,
		"lr": &pending.Rate, "sigma": &pending.Sigma, "pending_loss": &pending.BatchLoss, "pending_grad_sq": &pending.GradSqMean,
		"pending_variance": &pending.Variance, "pending_clipped": &pending.ClippedFraction, "pending_norm_max": &pending.MaxNorm,
	}
}
