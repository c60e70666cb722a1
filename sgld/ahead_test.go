package sgld_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"genbound/cpu"
	"genbound/graph"
	"genbound/internal/expect"
	"genbound/internal/plan"
	"genbound/sgld"
)

// patient is a device whose first block of steps does not end until the second has been drawn.
type patient struct {
	plan.Device
	plan.Engine
	plan.Program
	drawn chan struct{}
}

func (p *patient) Load(model *plan.Plan, chunk int) (engine plan.Engine, err error) {
	p.Engine, err = plan.Load(p.Device, model, chunk)
	return p, err
}

func (p *patient) Compile(script *plan.Script) (program plan.Program, err error) {
	if p.Program != nil { // the evaluation
		return p.Engine.Compile(script)
	}
	p.Program, err = p.Engine.Compile(script)
	return p, err
}

func (p *patient) Run(block *plan.Block) error {
	select {
	case <-p.drawn:
		return p.Program.Run(block)
	case <-time.After(time.Minute):
		return errors.New("the host waits for the device before it draws")
	}
}

func TestTheNextBlockIsDrawnWhileTheDeviceWorks(t *testing.T) {
	processor, err := cpu.New(1)
	expect.Success(t, err)
	model, err := graph.New(spec)
	expect.Success(t, err)
	device, s := &patient{Device: processor, drawn: make(chan struct{})}, settings()
	markDrawn := sync.OnceFunc(func() { close(device.drawn) })
	s.Rate = func(step int64) float64 {
		if step == 2 { // the first block is step 1 alone
			markDrawn()
		}
		return 0.1
	}
	trainer, err := sgld.New(device, model, model.Uniform(0), generate(spec, 20), generate(spec, 7), s)
	expect.Success(t, err)
	expect.Success(t, errors.Join(trainer.Run(t.Context(), sgld.Observer{}), trainer.Close()))
}
