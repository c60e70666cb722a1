package run

import (
	"fmt"

	"genbound/internal/hostmem"
	"genbound/internal/plan"
)

// How many copies of the weights are on the host at once.
const (
	weightCopies   = 6 // on the CPU the weights and the gradient, and four on the way to the file
	startingCopies = 2 // beside the initial ones, while they go to the device
)

// savingCopies are made for a checkpoint: four of each vector that outlasts a step.
func (s *Spec) savingCopies() int64 { return 4 * s.Cost(0).Vectors }

// checkRoom fails unless so many more copies of the weights fit in memory.
func (s *Spec) checkRoom(copies int64) error {
	weights := s.Model.Plan().Size
	if err := hostmem.Check(4 * copies * int64(weights)); err != nil {
		return fmt.Errorf("%w: %d weights need %w; choose a smaller --model or ask for more", plan.ErrMemory, weights,
			err)
	}
	return nil
}

// HostBytes is roughly the memory that the run needs on the host, beside the data that it shares with others.
func (s *Spec) HostBytes() int64 {
	return 4 * ((s.Settings.N+int64(s.TestCount()))*int64(s.Model.Plan().InputShape().Size()) +
		weightCopies*int64(s.Model.Plan().Size))
}
