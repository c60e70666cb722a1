package selfcheck

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// The way forward, on which the CPU follows the card layer by layer.

// follower is the CPU's engine.
type follower interface {
	Engine
	WriteWinners(layer *plan.Layer, from []int32) error
	AfterEachLayer(watch func(*plan.Layer))
}

// followForward compares each layer's output with the card's, and puts the card's in its place before the next layer
// reads it. So no layer magnifies the rounding of those before it, and what a layer keeps for the way back, such as a
// norm's mean and deviation, belongs to the card's activations.
func (c *passCheck) followForward() {
	onCPU, needed := c.cpu.Engine.(follower), neededActivations(c.plan)
	onCPU.AfterEachLayer(func(layer *plan.Layer) {
		if layer == c.plan.Forward[0] {
			c.takeOver("a pixel of the batch", c.plan.Input)
		}
		if needed[layer.Output] {
			c.takeOver("an output of "+layer.Name, layer.Output)
		}
		if layer.MaxPools() && c.pass.Backward() {
			c.takeOverWinners(layer)
		}
	})
	c.runPass(c.cpu, c.forwardOnly())
}

// neededActivations leaves out the branches of sums, which a card need not write.
func neededActivations(p *plan.Plan) map[plan.Buffer]bool {
	needed := map[plan.Buffer]bool{p.Logits: true}
	for _, pullback := range p.Pullbacks(&plan.Pass{Wanted: plan.Wanted{ToInput: true}}) {
		if pullback.Masked || !plan.Is[ops.Add](pullback.Layer) {
			needed[pullback.X()] = true
		}
	}
	return needed
}

// takeOver compares a buffer on both devices, and then gives the CPU the card's.
func (c *passCheck) takeOver(figure string, buffer plan.Buffer) {
	got := c.readBuffer(c.card, buffer)
	compare(&c.comparison, figure, got, c.readBuffer(c.cpu, buffer), 0)
	c.cpu.do(func() error { return c.cpu.WriteBuffer(buffer, got) })
}

func (c *passCheck) readBuffer(s session, buffer plan.Buffer) []float32 {
	values := make([]float32, c.pass.Count*c.plan.Buffers[buffer].Size())
	s.do(func() error { return s.ReadBuffer(buffer, values) })
	return values
}
