package sgld

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"genbound/bounds"
	"genbound/internal/checkpoint"
)

// Save writes all that the run needs to go on, for [Trainer.Load]. Call it before [Trainer.Run], from
// [Observer.Progress] or [Observer.Save], or after a run that finished or whose context ended.
func (t *Trainer) Save(w io.Writer) error {
	state, err := t.state()
	if err != nil {
		return err
	}
	content, err := checkpoint.Checkpoint{State: state, Settings: t.describe()}.Encode()
	if err == nil {
		_, err = w.Write(content)
	}
	return err
}

// Load takes a new trainer to where [Trainer.Save] left another. The two must have the same model, examples and
// settings, though Steps may grow. Of the examples and the schedules, only the sizes can be checked. [Trainer.Run] then
// gives the same rows as if the run had not stopped, from the saved step's own on.
func (t *Trainer) Load(r io.Reader) error {
	content, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	saved, err := checkpoint.Decode(content)
	switch {
	case err != nil:
		return fmt.Errorf("the saved run cannot be loaded: %w", err)
	case saved.Settings != t.describe():
		return fmt.Errorf("the saved run has %q, and this one %q", saved.Settings, t.describe())
	case saved.Step > t.step.Steps:
		return fmt.Errorf("the saved run is at step %d, past this one's last, %d", saved.Step, t.step.Steps)
	}
	return t.restore(saved.State)
}

// describe has the settings that a saved run must share with the one that goes on from it.
func (t *Trainer) describe() string {
	s := t.step
	return fmt.Sprintf("%s of %d weights, n %d, test examples %d, method %T%+[5]v, batch %d, noise %d, "+
		"weight decay %g, clip %g, seed %d, relaxed %t, probe %+v, average %t, "+
		"evaluations every %d, rows every %d, layer norms %t, example sums %t, nats %g, certify %t, twins %d, "+
		"augment %+v",
		t.model, t.plan.Size, s.n, s.testCount, s.Method, s.Batch, s.Noise, s.WeightDecay, s.Clip, s.Settings.Seed,
		s.Relaxed, s.Probe, s.Average != nil, s.EvalEvery, s.LogEvery, s.LayerNorms, s.ExampleSums,
		s.NatsPerStep, s.Certify, t.ledger.setting.Twins, s.Augment)
}

// resumable shows a trainer's state to genbound's own checkpoints, without making it part of the API.
type resumable struct{ trainer *Trainer }

func init() {
	checkpoint.OfTrainer = func(trainer any) checkpoint.Resumable { return resumable{trainer.(*Trainer)} }
}

func (r resumable) State() (checkpoint.State, error)     { return r.trainer.state() }
func (r resumable) Restore(state checkpoint.State) error { return r.trainer.restore(state) }

func (t *Trainer) state() (checkpoint.State, error) {
	if t.closed {
		return checkpoint.State{}, ErrClosed
	}
	if err := t.checkInStep(); err != nil {
		return checkpoint.State{}, err
	}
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
	for name, sum := range l.sums {
		state.Totals[name] = []float64{sum}
	}
	state.Totals["pending_layer_sq"] = make([]float64, l.layers)
	copy(state.Totals["pending_layer_sq"], l.open.totals.LayerSqMeans)
	state.Totals["twin_log_odds"] = slices.Clone(l.twins.LogOdds)
	state.Totals["twin_costs"] = slices.Clone(l.twins.Costs)
	if t.step.certifies() {
		state.PlannedStep = new(t.budget.PlannedStep)
	}
	if t.step.Certify {
		state.Totals["log_ratio"] = []float64{l.logRatio}
	}
	for _, example := range l.examples {
		state.Totals["example_terms"] = append(state.Totals["example_terms"], example.Term)
		state.Totals["example_squares"] = append(state.Totals["example_squares"], example.Squares)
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

// restore undoes state, before [Trainer.Run].
func (t *Trainer) restore(state checkpoint.State) (err error) {
	switch {
	case t.closed:
		return ErrClosed
	case t.started:
		return errors.New("a saved run must be loaded before Run")
	}
	fits := func(name string, have, want int) bool {
		if have != want {
			err = fmt.Errorf("the checkpoint has %d values of %s, and this run needs %d", have, name, want)
		}
		return err == nil
	}
	l := &t.ledger
	layers := state.Totals["pending_layer_sq"]
	terms := state.Totals["example_terms"]
	steps := state.Totals["example_steps"]
	t.applied, l.step, l.open.steps = state.Step, state.Step, state.PendingSteps
	l.audit = bounds.Audit{Condition: bounds.Condition(state.Condition), Reason: state.Reason}
	for name, figure := range l.figures() {
		if fits(name, len(state.Totals[name]), 1) {
			*figure = state.Totals[name][0]
		}
	}
	for name := range l.sums {
		if saved, recorded := state.Totals[name]; !recorded { // the run is older than the bound
			delete(l.sums, name)
		} else if fits(name, len(saved), 1) {
			l.sums[name] = saved[0]
		}
	}
	if ratio := state.Totals["log_ratio"]; t.step.Certify && fits("log_ratio", len(ratio), 1) {
		l.logRatio = ratio[0]
	}
	if odds := state.Totals["twin_log_odds"]; fits("twin_log_odds", len(odds), len(l.twins.LogOdds)) {
		copy(l.twins.LogOdds, odds)
		copy(l.twins.Costs, state.Totals["twin_costs"]) // a run without them has no cmi_square either
	}
	t.budget.PlannedStep = *cmp.Or(state.PlannedStep, &state.Step) // an older run's first end is not known
	if fits("pending_layer_sq", len(layers), l.layers) {
		l.open.totals.LayerSqMeans = slices.Clone(layers)
	}
	if fits("example_terms", len(terms), len(l.examples)) && fits("example_steps", len(steps), len(l.examples)) {
		for i := range l.examples {
			l.examples[i] = ExampleSum{Term: terms[i], Squares: math.NaN(), Steps: int64(steps[i])}
			if squares := state.Totals["example_squares"]; len(squares) == len(terms) {
				l.examples[i].Squares = squares[i]
			}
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
		"lr": &pending.Rate, "sigma": &pending.Sigma, "pending_loss": &pending.BatchLoss,
		"pending_grad_sq":  &pending.GradSqMean,
		"pending_variance": &pending.Variance, "pending_clipped": &pending.ClippedFraction,
		"pending_norm_max": &pending.MaxNorm,
	}
}
