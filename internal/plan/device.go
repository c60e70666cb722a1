package plan

import (
	"errors"

	"gorgonia.org/tensor"
)

// ErrMemory marks a run that does not fit in a device's memory.
var ErrMemory = errors.New("too little memory")

// ErrDevice marks a failure of the hardware or its driver, so that another device may do better.
var ErrDevice = errors.New("the device failed")

// Device is a processor that can run plans. Programs outside genbound can only name it and pass it on.
type Device interface {
	// String names the hardware and whatever else decides the bits of a result.
	String() string
	isDevice()
}

// Loader is what each device implements, beside embedding [IsDevice].
type Loader interface {
	// Load allocates a plan's buffers for chunks of at most maxChunk examples. The device may
	// choose fewer, from the plan's shapes alone: never from free memory or the thread count.
	Load(p *Plan, maxChunk int) (Engine, error)
}

// IsDevice marks a type as a [Device].
type IsDevice struct{}

func (IsDevice) isDevice() {} //nolint:unused // other packages' devices embed it

// Load calls the device's [Loader.Load].
func Load(device Device, p *Plan, maxChunk int) (Engine, error) {
	return device.(Loader).Load(p, maxChunk)
}

// Vector is a parameter vector on a device. Zero means none.
type Vector int

// Set is a set of examples on a device.
type Set int

// Examples are labelled images.
type Examples struct {
	Images *tensor.Dense // float32, [examples, channels, height, width]
	Labels []int32
	// CleanLabels are the labels before corruption. Nil means the same as Labels.
	CleanLabels []int32
}

// Clean returns the labels before corruption.
func (e Examples) Clean() []int32 {
	if e.CleanLabels == nil {
		return e.Labels
	}
	return e.CleanLabels
}

// Engine is a plan loaded on a device. It serves one goroutine at a time.
type Engine interface {
	// Chunk is the number of examples that go through the kernels together.
	Chunk() int
	// Upload makes examples available to passes. The caller must leave them unchanged afterwards.
	Upload(Examples) (Set, error)
	// WriteExamples replaces the leading examples of a set, and ReadImages returns its leading images.
	WriteExamples(s Set, images []float32, labels []int32) error
	ReadImages(s Set, into []float32) error
	// NewVector allocates a copy of values or, for nil, a parameter vector of zeros.
	NewVector(values []float32) (Vector, error)
	ReadVector(v Vector, into []float32) error
	// WriteVector also lifts a halt, so that a run can go back to good weights.
	WriteVector(v Vector, from []float32) error
	// ReadBuffer and WriteBuffer move the leading rows of a buffer, as the last chunk left it.
	ReadBuffer(b Buffer, into []float32) error
	WriteBuffer(b Buffer, from []float32) error
	Compile(*Script) (Program, error)
	// Choices are those that the engine's programs were compiled with. A device that makes none returns nil.
	Choices() *Choices
	// Follow takes over the choices of an earlier engine, so that both give the same bits. It passes over
	// nil, and those of other hardware.
	Follow(*Choices) error
	Close() error
}

// Choices say which of a device's ways does each task, such as a layer's forward pass. The ways round differently.
type Choices struct {
	Hardware string            `json:"hardware"`
	Ways     map[string]string `json:"ways"` // by task
}

// Program is a script made ready for a device.
type Program interface {
	// Run does the block's steps and fills in its Stats and Norms.
	Run(*Block) error
}

// Block is a stretch of consecutive steps, at most [Script.MaxSteps], and what differs between them.
type Block struct {
	FirstStep int64 // addresses the noise
	Steps     int
	Indices   []int32   // [Steps][Script.Indices()]
	Scalars   []float32 // [Steps][Script.Scalars]
	Stats     []Stats   // [Steps][Script.Passes()]
	Norms     []float64 // [Steps][Script.Reported()]
}

// Stats are the totals of one pass. The CUDA kernels write this layout.
type Stats struct {
	Loss           float64 // Σ loss_i
	Correct        float64 // examples whose largest logit is the label's
	CorrectClean   float64 // the same for the clean labels
	SquaredNorm    float64 // Σ ‖g_i‖² after clipping
	MaxSquaredNorm float64 // max ‖g_i‖² before clipping
	Clipped        float64 // examples clipped
	SquaredMean    float64 // ‖ḡ‖²
	// Halted is 1 once any backward pass of the engine has met a non-finite loss or gradient.
	// From then on updates do nothing.
	Halted float64
	// ‖d‖² and ⟨d, ε⟩ of an [Update.Drift], summed in float64. ε is 0 where no noise is drawn.
	SquaredDrift, DriftDotNoise float64
	SquaredPlan                 float64 // ‖u‖², after a [Replan]
}
