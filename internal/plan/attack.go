package plan

// Attack is a batch of images under Carlini and Wagner's attack, whose state the device keeps. For each
// image x it has the current x′, the nearest misclassified image so far, and a point that is not misclassified.
// The three sets have Count images, which fit in one chunk.
type Attack struct {
	Originals, Best Set // with pixels in [0, 1]. The labels are those of Originals
	Inputs          Set // (x′ − Mean)/Deviation, for the passes
	Count           int
	Mean, Deviation []float64 // of each channel
}

const (
	// FirstConstant is the c with which the search begins.
	FirstConstant = 1e-3
	// Overshoot is how far past the boundary an image must be, as a share of the original's margin, to stay
	// misclassified under another device's rounding.
	Overshoot = 1e-4
)

// Move changes each image of an attack.
type Move struct {
	*Attack
	Kind MoveKind
	Rate int // for [Descend], the scalar that holds Adam's step size
}

// MoveKind is what a move does. The margin q is the label's logit minus the best other, from the last
// pass over [Attack.Inputs]. δ is [Plan.LogitGrad], and ∇ is [Plan.InputGradient] as a gradient in the pixels.
type MoveKind int

// The moves. To keep x′ is to make it the best if q is below the goal, and it is the nearest such image so far.
const (
	Begin    MoveKind = iota // x′, the best and the point that is not misclassified ← x, and c ← FirstConstant
	Appraise                 // goal ← −Overshoot·q. An x that is misclassified stays the best
	Restart                  // a round starts: x′ = (1 + tanh w)/2 ← x, and Adam's moments ← 0
	Judge                    // keep x′, and δ ← c·∂q/∂outputs unless q is below the goal
	Descend                  // a step of Adam in w, along the gradient 2·(x′ − x) + ∇
	Search                   // a round ends: bisect for the least c that reaches the goal, or multiply it by 10
	Recall                   // x′ ← the best
	Aim                      // δ ← ∂q/∂outputs
	// x′ ← clamp(x − t·∇), for the least t that reaches twice the goal if q is linear around the best
	Project
	Halve  // x′ ← midway between the best and the point that is not misclassified
	Narrow // keep x′, or else make it the point that is not misclassified
)
