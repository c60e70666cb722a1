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
func (j *Job) savingCopies() int64 {
	vectors := int64(1)
	if t := j.Settings.Train; t != nil {
		vectors += map[string]int64{"momentum": 1, "nesterov": 1, "entropy": 2, "adam": 2}[t.Method]
		if t.Average != "off" {
			vectors += 2
		}
	}
	return 4 * vectors
}

// checkRoom fails unless so many more copies of the weights fit in memory.
func (j *Job) checkRoom(copies int64) error {
	weights := j.Model.Plan().Size
	if err := hostmem.Check(4 * copies * int64(weights)); err != nil {
		return fmt.Errorf("%w: %d weights need %w; choose a smaller --model or ask for more", plan.ErrMemory, weights, err)
	}
	return nil
}

// HostBytes is roughly the memory that the run needs on the host, beside the data that it shares with others.
func (j *Job) HostBytes() int64 {
	return 4 * ((j.Settings.N+int64(j.TestCount()))*int64(j.Spec.Channels*j.Spec.Height*j.Spec.Width) +
		weightCopies*int64(j.Model.Plan().Size))
}
