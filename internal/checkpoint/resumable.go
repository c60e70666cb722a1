package checkpoint

// Resumable is a trainer that can be stopped and taken up again.
type Resumable interface {
	State() (State, error)
	// Restore undoes State in a trainer that has not yet run.
	Restore(State) error
}

// OfTrainer takes an *sgld.Trainer, which exports neither method because [State] is no part of the API. Package sgld
// sets it.
var OfTrainer func(trainer any) Resumable
