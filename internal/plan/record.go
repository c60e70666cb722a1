package plan

import "slices"

// Chunk is the part of a pass that goes through the kernels together.
type Chunk struct {
	*Pass
	Slot        int // the pass's place among the step's Stats
	IndexOffset int // where the pass's indices start among the step's
	NormOffset  int // the same for its reported norms
	First, Rows int // the chunk's place in the pass
}

// Kernels is what a device implements. Each call appends work to the program being compiled. A device
// may do one call's work in another's kernel, as long as the step's results are the same.
type Kernels interface {
	// Gather copies the chunk's images to the input buffer. Their squared norms start at zero.
	Gather(Chunk)
	Forward(*Layer, Chunk)
	// Loss scores the logits and, for a backward pass without GivenDelta, writes their gradient.
	Loss(Chunk)
	Backward(Pullback, Chunk)
	// Blur follows the last layer's pullback, and adds what reaches its input through a [BlurredLoss]'s variance.
	Blur(Pullback, Chunk)
	// AddNorms adds one layer's part to each example's ‖g_i‖².
	AddNorms(WeightGradient, Chunk)
	// Report copies the chunk's squared norms so far to an offset among the step's reported ones.
	Report(offset int, chunk Chunk)
	// Tally adds the chunk to the pass's Stats and sets each example's share of ḡ:
	// its clip factor over Count.
	Tally(Chunk)
	// Pairs writes the chunk's [PairProducts], over all layers, to an offset among the step's reported values.
	Pairs(offset int, chunk Chunk)
	// AddGradient adds Σ share_i·g_i for one layer to ḡ. The first chunk overwrites.
	AddGradient(WeightGradient, Chunk)
	// Conclude follows a pass's last chunk: it takes ‖ḡ‖², and halts on anything non-finite.
	Conclude(Chunk)
	Update(*Update)
	Normalize(*Normalize)
	Adam(*Adam)
	Average(*Average)
	Move(*Move)
	DrawTrial(*DrawTrial)
	Replan(*Replan)
	Rescale(*Rescale)
}

// Call is one call of a device's kernels in a step.
type Call struct {
	Name, Layer string
	Operations  float64 // of [Layer.Operations]
	Make        func(Kernels)
	Chunk       Chunk // that it is for. Its Pass is nil for a call that is for none
}

// NormsCall names the calls that take per-example norms.
const NormsCall = "norms"

// Calls lists one step's calls in their order.
func (s *Script) Calls(p *Plan, chunkSize int) (calls []Call) {
	var chunk Chunk
	for _, action := range s.Actions {
		switch action := action.(type) {
		case *Update:
			calls = append(calls, Call{Name: "update", Make: func(k Kernels) { k.Update(action) }})
		case *Normalize:
			calls = append(calls, Call{Name: "normalize", Make: func(k Kernels) { k.Normalize(action) }})
		case *Adam:
			calls = append(calls, Call{Name: "adam", Make: func(k Kernels) { k.Adam(action) }})
		case *Average:
			calls = append(calls, Call{Name: "average", Make: func(k Kernels) { k.Average(action) }})
		case *Move:
			calls = append(calls, Call{Name: "attack", Make: func(k Kernels) { k.Move(action) }})
		case *DrawTrial:
			calls = append(calls, Call{Name: "trial", Make: func(k Kernels) { k.DrawTrial(action) }})
		case *Replan:
			calls = append(calls, Call{Name: "replan", Make: func(k Kernels) { k.Replan(action) }})
		case *Rescale:
			calls = append(calls, Call{Name: "rescale", Make: func(k Kernels) { k.Rescale(action) }})
		case *Pass:
			chunk.Pass = action
			rows := chunkSize
			if action.Direction != 0 {
				rows -= rows % 2 // so that no pair is split
			}
			for first := 0; first < action.Count; first += rows {
				chunk.First, chunk.Rows = first, min(rows, action.Count-first)
				calls = append(calls, chunkCalls(p, chunk)...)
			}
			last := chunk
			calls = append(calls, Call{Name: "conclude", Make: func(k Kernels) { k.Conclude(last) }})
			chunk.Slot++
			chunk.IndexOffset += action.indices()
			chunk.NormOffset += action.Reported()
		}
	}
	return calls
}

// Pullbacks are those that a pass goes through, in their order.
func (p *Plan) Pullbacks(pass *Pass) []Pullback {
	switch {
	case pass.ToInput:
		return slices.Concat(p.Backward, p.ToInput)
	case pass.Backward():
		return p.Backward
	}
	return nil
}

func chunkCalls(p *Plan, chunk Chunk) (calls []Call) {
	add := func(name, layer string, operations float64, call func(Kernels)) {
		calls = append(calls, Call{name, layer, operations * float64(chunk.Rows), call, chunk})
	}
	if !chunk.SkipForward {
		add("gather", "", 0, func(k Kernels) { k.Gather(chunk) })
		for _, layer := range p.Forward {
			operations, _ := layer.Operations()
			add("forward", layer.Name, operations, func(k Kernels) { k.Forward(layer, chunk) })
		}
	}
	add("loss", "", 0, func(k Kernels) { k.Loss(chunk) })
	for _, pullback := range p.Pullbacks(chunk.Pass) {
		_, operations := pullback.Layer.Operations()
		add("backward", pullback.Layer.Name, operations, func(k Kernels) { k.Backward(pullback, chunk) })
		if chunk.Blurred != nil && pullback.Layer == p.Head() {
			add("blur", "", 0, func(k Kernels) { k.Blur(pullback, chunk) })
		}
	}
	if chunk.Norms {
		for i, pair := range p.Weights {
			add(NormsCall, pair.Layer.Name, 0, func(k Kernels) { k.AddNorms(pair, chunk) })
			if line := i + chunk.Report - len(p.Weights); line >= 0 {
				add("report", "", 0, func(k Kernels) { k.Report(chunk.NormOffset+line*chunk.Count+chunk.First, chunk) })
			}
		}
	}
	add("tally", "", 0, func(k Kernels) { k.Tally(chunk) })
	if chunk.Direction != 0 {
		offset := chunk.NormOffset + chunk.Report*chunk.Count + chunk.First/2*PairProducts
		add("pairs", "", 0, func(k Kernels) { k.Pairs(offset, chunk) })
	}
	if chunk.Gradient != 0 {
		for _, pair := range p.Weights {
			_, operations := pair.Layer.Operations()
			add("gradient", pair.Layer.Name, operations, func(k Kernels) { k.AddGradient(pair, chunk) })
		}
	}
	return calls
}
