package plan

// The parts of a step of `genbound certify`, which package certify explains. A step is a [DrawTrial], a [Pass] with a
// [BlurredLoss] at the trial weights, and a [Replan]. While the scales are learned, a [Rescale] follows.

// The scalars of such a step.
const (
	RootRemaining = iota // √v, for the share v of the prior's variance that is still to come
	RootShare            // √c, for the share c of that which the step commits. 0 commits nothing
	NatsPerError         // β
	PlanRate             // Adam's step size for the plan, over 1 − β₁ᵗ
	ScaleRate            // the same for the scales
	Correction           // 1/√(1 − β₂ᵗ)
	PlannerScalars
)

// Adam's constants in such a step.
const (
	FirstDecay   = 0.9
	SecondDecay  = 0.999
	AdamEpsilon  = 1e-8
	LeastBlurred = 1e-20 // is added to the variance of a [BlurredLoss]
)

// Planner is the vectors that those parts share. With s = √v·Deviation, the plan is the weights Path + s·Plan.
type Planner struct {
	Path, Deviation Vector // W, and each weight's deviation under the prior
	Plan, LogShare  Moved  // u, and ln r for the share r of a hidden weight's noise that will stay uncorrected
	// Trial are the weights of the pass, TrialNoise the √r·ξ in them, and Gradient what the pass gives.
	Trial, TrialNoise, Gradient Vector

	Hidden   int // the number of weights before the last layer's
	Examples int // n
}

// Moved is a vector that Adam moves, with its two moments.
type Moved struct{ Value, First, Second Vector }

// DrawTrial sets Trial = Path + s·(Plan + √r·ξ), where ξ is standard normal for hidden weights and 0 for the others.
type DrawTrial struct{ *Planner }

// BlurredLoss stands in for the error that is expected once the last layer has had the rest of its noise. That noise
// blurs each logit by the variance b² = Σ s_j²·h_j², over the layer's inputs h and its bias. The loss is
//
//	−ln(e^−β + (1 − e^−β)·softmax(z/(Temperature·b))[y])
//
// and its gradient also reaches h through b. The last layer must be dense, and all its units have the first one's s.
type BlurredLoss struct {
	Deviation   Vector
	Temperature float64
	// Slopes, if set, receives the mean of ∂loss/∂ln s_j through b, at the places of the first unit's weights and bias.
	Slopes Vector
}

// Replan takes one step of Adam in Plan and LogShare, which stays at most 0, on
//
//	n·(the pass's mean loss) + ‖u‖²/2 + Σ (r − 1 − ln r)/2
//
// It then commits a share c of the remaining variance, with the step's noise ε:
//
//	d = √c·u      Path += s·√c·(d + ε)
//
// and, unless c is 1, restates the plan for what remains. It follows the noise as far as the loss is flat:
//
//	u ← √(1−c)·u − (1 − r)·√(c/(1−c))·ε      ln r ← ln r − ln(1 − c·(1 − r))      r is 1 in the last layer
//
// The first pass's [Stats] receive ‖d‖², ⟨d, ε⟩ and the final ‖u‖².
type Replan struct{ *Planner }

// Rescale takes one step of Adam in the log of each scale, on the objective of [Replan], and sets Deviation from them.
// The path must not have moved since the trial was drawn.
type Rescale struct {
	*Planner
	Scales []Scale
	Logs   Moved  // with a value for each scale
	Slopes Vector // of the [BlurredLoss], and 0 elsewhere
}

// Scale is the weights that share a scale. The second span may be empty.
type Scale [2]Span

// Span is Rows runs of Length weights, Stride apart. Each has the deviation Unit·scale. The CUDA kernels read this
// layout.
type Span struct {
	Start, Length, Rows, Stride int32
	Unit                        float32
}

// Runs visits the first and the end of each run.
func (s Span) Runs(yield func(first, end int) bool) {
	for row := range s.Rows {
		if first := int(s.Start + row*s.Stride); !yield(first, first+int(s.Length)) {
			return
		}
	}
}

// Head is the last layer.
func (p *Plan) Head() *Layer { return p.Forward[len(p.Forward)-1] }

func (*DrawTrial) isAction() {}
func (*Replan) isAction()    {}
func (*Rescale) isAction()   {}
