package selfcheck

import (
	"math/rand/v2"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// The way forward, which the CPU takes over from the card once they have been compared.

// activation is a buffer that the gradients depend on, with the CPU's values.
type activation struct {
	name   string
	buffer plan.Buffer
	values []float32
}

// activationsOnCPU also sets the limit. A deep network can magnify rounding a thousandfold, so the limit is at least
// what a nudge of the weights by a tenth of the tolerance does to the activations.
func (c *passCheck) activationsOnCPU(tolerance float64, source *rand.Rand) []activation {
	nudged := normalValues(source, c.plan.Size, tolerance/10)
	for i, weight := range c.weights {
		nudged[i] = weight * (1 + nudged[i])
	}
	c.cpu.newVector(nudged)
	c.runPass(c.cpu, c.forwardWith(nudgedVector))
	activations := neededActivations(c.plan)
	for i, a := range activations {
		activations[i].values = c.readBuffer(c.cpu, a.buffer)
	}
	c.runPass(c.cpu, c.forwardWith(weightsVector))
	c.limit = tolerance
	for i, a := range activations {
		activations[i].values = c.readBuffer(c.cpu, a.buffer)
		if moved, _, _ := relativeError(a.values, activations[i].values, 0); moved > c.limit {
			c.limit = moved
		}
	}
	c.inconclusive = c.limit > 10*tolerance
	return activations
}

// neededActivations leaves out the branches of sums, which a card need not write.
func neededActivations(p *plan.Plan) []activation {
	needed := map[plan.Buffer]bool{p.Logits: true}
	for _, pullback := range p.Pullbacks(&plan.Pass{Wanted: plan.Wanted{ToInput: true}}) {
		if pullback.Masked || !plan.Is[ops.Add](pullback.Layer) {
			needed[pullback.X()] = true
		}
	}
	activations := []activation{{name: "a pixel of the batch", buffer: p.Input}}
	for _, layer := range p.Forward {
		if needed[layer.Output] {
			activations = append(activations, activation{name: "an output of " + layer.Name, buffer: layer.Output})
		}
	}
	return activations
}

func (c *passCheck) readBuffer(s session, buffer plan.Buffer) []float32 {
	values := make([]float32, c.pass.Count*c.plan.Buffers[buffer].Size())
	s.do(func() error { return s.ReadBuffer(buffer, values) })
	return values
}

// takeOverForward compares the card's activations and winners with the CPU's, and then puts them in their place.
func (c *passCheck) takeOverForward(activations []activation) {
	for _, a := range activations {
		got := c.readBuffer(c.card, a.buffer)
		compare(&c.comparison, a.name, got, a.values, 0)
		c.cpu.do(func() error { return c.cpu.WriteBuffer(a.buffer, got) })
	}
	for _, layer := range c.plan.Forward {
		if layer.MaxPools() && c.pass.Backward() {
			c.takeOverWinners(layer)
		}
	}
}
