package conformance

import (
	"errors"
	"fmt"
	"strings"

	"genbound/internal/autodiff"
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// unknownOp is an operation that no device has a kernel for.
type unknownOp struct{ ops.Dense }

func (unknownOp) String() string { return "unheard-of" }

// checkUnknownOp wants a device to refuse by name what it cannot run.
func checkUnknownOp(device plan.Device) (string, error) {
	model, err := ops.NewBuilder(ops.Vector(3))
	if err == nil {
		_, err = model.Add(unknownOp{ops.Dense{Units: 2}}, []int{0})
	}
	if err != nil {
		return "", err
	}
	differentiated, err := autodiff.New(&model.Graph, plan.CrossEntropy)
	if err != nil {
		return "", err
	}
	engine, err := plan.Load(device, differentiated.Lower(), 1)
	if err == nil {
		return "", errors.Join(errors.New("the device loaded it"), engine.Close())
	}
	if !strings.Contains(err.Error(), "fc1 (unheard-of)") {
		return "", fmt.Errorf("the refusal does not name it: %w", err)
	}
	return "refused by name", nil
}
