package certify

import (
	"fmt"
	"slices"
	"strings"

	"genbound/internal/checkpoint"
)

// figures are the single numbers of the progress, by their names in a checkpoint.
func (p *Progress) figures() map[string]*float64 {
	return map[string]*float64{
		"log_ratio": &p.LogRatio, "planned_nats": &p.PlannedNats, "batch_error": &p.BatchError,
		"nats_per_error": &p.NatsPerError,
	}
}

// lengthOf is that of a vector which is kept.
func (p *Planner) lengthOf(name string) int {
	switch {
	case strings.HasPrefix(name, "log_scales"):
		return max(1, p.Learned())
	case strings.HasPrefix(name, "log_share"):
		return max(1, p.vectors.Hidden)
	}
	return p.plan.Size
}

// State implements [checkpoint.Resumable].
func (p *Planner) State() (checkpoint.State, error) {
	state := checkpoint.State{
		Step: p.Step, Choices: p.engine.Choices(), Vectors: map[string][]float32{},
		Totals: map[string][]float64{"scales": slices.Clone(p.Scales)},
	}
	for name, figure := range p.figures() {
		state.Totals[name] = []float64{*figure}
	}
	for name, vector := range p.kept {
		state.Vectors[name] = make([]float32, p.lengthOf(name))
		if err := p.engine.ReadVector(vector, state.Vectors[name]); err != nil {
			return state, err
		}
	}
	return state, nil
}

// Restore implements [checkpoint.Resumable].
func (p *Planner) Restore(state checkpoint.State) error {
	misfit := func(name string, have, want int) error {
		return fmt.Errorf("the checkpoint has %d values of %s, and this run needs %d", have, name, want)
	}
	p.Step, p.Scales = state.Step, state.Totals["scales"]
	for name, figure := range p.figures() {
		if len(state.Totals[name]) != 1 {
			return misfit(name, len(state.Totals[name]), 1)
		}
		*figure = state.Totals[name][0]
	}
	for name, vector := range p.kept {
		if len(state.Vectors[name]) != p.lengthOf(name) {
			return misfit(name, len(state.Vectors[name]), p.lengthOf(name))
		}
		if err := p.engine.WriteVector(vector, state.Vectors[name]); err != nil {
			return err
		}
	}
	return p.engine.Follow(state.Choices)
}
