package plan

// Script is one step: passes over examples and vector updates, in order.
type Script struct {
	Actions  []Action
	Scalars  int      // per-step scalars that the updates refer to
	Seed     uint64   // key of the noise
	Laplace  bool     // the noise is Laplace of variance 1, not standard normal
	MaxSteps int      // the longest block
	Profile  *Profile // if not nil, the program times each call
}

// Action is a [*Pass], an [*Update], a [*Normalize], an [*Adam], an [*Average], a [*Move], or one of planner.go's.
type Action interface{ isAction() }

// Pass takes examples forward through the model and, as far as it is asked to, backward.
type Pass struct {
	Weights Vector
	Batch
	Objective
	Wanted
}

// Batch is the examples of a pass.
type Batch struct {
	Set   Set
	Count int
	// Drawn takes the examples from the block's indices, not from the start of the set.
	Drawn bool
	// Fill, if not nil, augments the examples: each is seen through its [View] among the block's indices, and a pixel
	// from outside its image has these values, by channel.
	Fill []float32
	// Masked applies the model's dropout: each example has the key of its [random.Mask] among the block's indices.
	Masked bool
	// UsualCount, if set, is the count for which a device makes its [Choices], so that passes of many sizes share them.
	UsualCount int
}

// Objective is what a pass goes backward from. The zero value is the plan's loss, after the pass's own way forward.
type Objective struct {
	// Either of these, if not nil, takes the place of the plan's loss.
	Scaled  *ScaledLoss
	Blurred *BlurredLoss
	// GivenDelta goes backward from what the caller wrote to [Plan.LogitGrad]. The batch must fit in one chunk.
	GivenDelta bool
	// SkipForward starts from the activations that a forward pass left, for the same examples.
	SkipForward bool
}

// Wanted is what a pass computes beside the loss and the right answers.
type Wanted struct {
	Gradient Vector // receives ḡ
	ToInput  bool   // fills [Plan.InputGradient]
	Norms    bool
	Clip     float64 // C_L, or 0 for none; needs Norms. A device may scale the buffers of δ by the clip factors
	// Report returns the examples' ‖g_i‖² before clipping in [Block.Norms], as [Report][Count]; it needs
	// Norms. Line k sums the weight layers up to the k-th of the last Report ones, so the last is the whole.
	Report int
	// Direction, if set, is a vector v, and takes the examples as pairs. Each pair's [PairProducts] then follow the
	// pass's reported norms. It needs Norms, an even Count, and no Gradient.
	Direction Vector
}

// View is how an example is seen at one step. Pixel (y, x) comes from (y + down, x′ + right), where x′ is x or, if the
// view is mirrored, width − 1 − x.
type View int32

// MaxShift is the largest shift of a [View], which takes 15 bits for each and one for the mirror.
const MaxShift = 1<<14 - 1

// NewView packs a view.
func NewView(down, right int, mirrored bool) View {
	view := View((down+MaxShift)<<16 | (right+MaxShift)<<1)
	if mirrored {
		view++
	}
	return view
}

// Unpack undoes [NewView].
func (v View) Unpack() (down, right int, mirrored bool) {
	return int(v>>16) - MaxShift, int(v&0xffff>>1) - MaxShift, v&1 == 1
}

// PairProducts are ⟨g_i, g_j⟩, ⟨g_i, v⟩ and ⟨g_j, v⟩, before clipping.
const PairProducts = 3

// ScaledLoss is cross-entropy, or Σ_{c≠y} exp(z_c − z_y), times e^−F. It is formed in the log domain, so
// the loss itself may be far below float64's range.
type ScaledLoss struct {
	Exponential bool
	Shift       int // F is the sum of this scalar and the next, since one float32 is too coarse
}

// Backward reports whether the pass takes any gradient.
func (p *Pass) Backward() bool { return p.Norms || p.Gradient != 0 || p.ToInput }

// MaxTerms is the most terms an update can have.
const MaxTerms = 4

// NoNoise is the [Update.Noise] of an update without noise.
const NoNoise = -1

// Update adds Σ scalar·vector + scalar·noise to Target. The increment is formed whole and added
// once, so that a drift below one ulp of a weight is carried by the noise, not rounded away.
type Update struct {
	Target  Vector
	Replace bool // set Target to the sum, which may itself have Target as a term
	Terms   []Term
	Noise   int // index of the scalar that holds the noise's standard deviation

	// Drift, if set, is a vector d that is measured against the update's own noise, for the [Stats] in Slot.
	Drift Vector
	Slot  int
}

// Normalize scales the ḡ of the pass in Slot to a norm of 1. One whose squared norm is 0 becomes 0.
type Normalize struct {
	Gradient Vector
	Slot     int
}

// Adam takes a step along Source, with the moments First and Second:
//
//	First  += weights[0]·(Source − First)
//	Second += weights[1]·(Source² − Second)
//	Target −= rate·First/(correction·√Second + Epsilon)
type Adam struct {
	Target, First, Second, Source Vector
	Scalar                        int // the first of four: both weights, the rate and the correction
	Epsilon                       float64
}

// Term is a vector times one of the step's scalars.
type Term struct {
	Vector Vector
	Scalar int
}

// Average moves a running mean a part of the way to Source: mean += scalar·(Source − mean). The mean
// is Target + Residue, in float64, since late in a long run each move is below a float32's ulp.
type Average struct {
	Target, Residue, Source Vector
	Scalar                  int
}

func (*Adam) isAction()      {}
func (*Average) isAction()   {}
func (*Move) isAction()      {}
func (*Normalize) isAction() {}
func (*Pass) isAction()      {}
func (*Update) isAction()    {}

func (s *Script) sum(size func(*Pass) int) (total int) {
	for _, action := range s.Actions {
		if pass, ok := action.(*Pass); ok {
			total += size(pass)
		}
	}
	return total
}

// FirstView is the number of a pass's indices that come before its views: those of its examples, if it draws them.
func (p *Pass) FirstView() int {
	if p.Drawn {
		return p.Count
	}
	return 0
}

// FirstMask is the number that come before the keys of its masks: those, and any views.
func (p *Pass) FirstMask() int {
	if p.Fill != nil {
		return p.FirstView() + p.Count
	}
	return p.FirstView()
}

func (p *Pass) indices() int {
	if p.Masked {
		return p.FirstMask() + p.Count
	}
	return p.FirstMask()
}

// Reported is the number of values that the pass returns in [Block.Norms].
func (p *Pass) Reported() int {
	if p.Direction != 0 {
		return p.Report*p.Count + p.Count/2*PairProducts
	}
	return p.Report * p.Count
}

// Passes is the number of [Stats] that a step yields.
func (s *Script) Passes() int { return s.sum(func(*Pass) int { return 1 }) }

// Indices is the number of example indices, views and keys of masks that a step reads.
func (s *Script) Indices() int { return s.sum((*Pass).indices) }

// Reported is the number of squared norms and products that a step returns.
func (s *Script) Reported() int { return s.sum((*Pass).Reported) }

// NewBlock allocates a block for the given number of steps.
func (s *Script) NewBlock(steps int) *Block {
	return &Block{
		Steps:   steps,
		Indices: make([]int32, steps*s.Indices()),
		Scalars: make([]float32, steps*s.Scalars),
		Stats:   make([]Stats, steps*s.Passes()),
		Norms:   make([]float64, steps*s.Reported()),
	}
}
