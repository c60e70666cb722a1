package certify

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"genbound/internal/classifier"
	"genbound/internal/frontend"
	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/run"
)

// What the set-aside examples give. Nothing here sees a counted one.

// mostDeviations limits a scaled column, so that an outlier cannot outweigh the other columns.
const mostDeviations = 4

// newCentring subtracts the mean of the set-aside examples. Columns, whose units may differ, are also divided by their
// deviations. Where a column is constant among them, any other value counts as far out as can be.
func newCentring(aside plan.Examples, areColumns bool) *classifier.Centring {
	count := len(aside.Labels)
	if count == 0 {
		return nil
	}
	values := aside.Images.Float32s()
	size := len(values) / count
	c, column := &classifier.Centring{}, make([]float64, count)
	for j := range size {
		for i := range column {
			column[i] = float64(values[i*size+j])
		}
		mean := floats.Sum(column) / float64(count)
		if c.Centre = append(c.Centre, float32(mean)); areColumns {
			floats.AddConst(-mean, column)
			deviation := floats.Norm(column, 2) / math.Sqrt(float64(count-1))
			least := 0x1p-24 * max(math.Abs(mean), 0x1p-40) // about the step between two float32 values there
			c.Factor = append(c.Factor, float32(1/max(deviation, least)))
			c.Limit = mostDeviations
		}
	}
	return c
}

// newBackground subtracts each channel's median. A convolution looks for the same patterns everywhere, so every place
// must have the same centre; and the median puts a plain background at 0, where it brings no noise into the layer.
func newBackground(aside plan.Examples, shape ops.Shape) *classifier.Centring {
	if len(aside.Labels) == 0 {
		return nil
	}
	c, places := &classifier.Centring{}, shape.Height()*shape.Width()
	for channel := range shape.Channels() {
		var levels []float32
		for example := range slices.Chunk(aside.Images.Float32s(), shape.Size()) {
			levels = append(levels, example[channel*places:][:places]...)
		}
		slices.Sort(levels)
		c.Centre = append(c.Centre, slices.Repeat([]float32{levels[len(levels)/2]}, places)...)
	}
	return c
}

// centred is a centred copy of some examples, which may share their memory with other runs.
func centred(examples plan.Examples, c *classifier.Centring) plan.Examples {
	if c != nil && len(examples.Labels) > 0 {
		examples.Images = examples.Images.Clone().(*tensor.Dense)
		c.Apply(examples.Images.Float32s())
	}
	return examples
}

// centre fits a centring to the set-aside examples, and applies it to the counted ones in place. It also says how the
// last layer's weights share their scales.
func centre(s *run.Spec, aside, counted plan.Examples) (*classifier.Centring, Head, error) {
	p, areColumns := s.Model.Plan(), s.FrontEnd == "" && s.Body == nil && (s.Source.IsVector || s.Source.AsIs)
	var c *classifier.Centring
	switch {
	case s.Settings.InitIsFile() && (len(p.Forward) > 1 || !s.Settings.NewHead || !p.Head().HasBias()):
		// They are for the inputs as they are. Only a new head's bias can take up a centring.
	case !areColumns && slices.ContainsFunc(p.Forward, plan.Is[ops.Conv]):
		c = newBackground(aside, p.InputShape())
	default:
		c = newCentring(aside, areColumns)
	}
	c.Apply(counted.Images.Float32s())
	head := Head{BiasUnit: 1}
	if p.Head().Input() != p.Input {
		return c, head, nil
	}
	if c != nil { // the bias is like one more input, a quarter as large as all the others together
		total := 0.0
		for example := range slices.Chunk(centred(aside, c).Images.Float32s(), len(c.Centre)) {
			squares := 0.0
			for _, value := range example {
				squares += float64(value) * float64(value)
			}
			total += math.Sqrt(squares)
		}
		head.BiasUnit = cmp.Or(total/float64(len(aside.Labels))/4, 1)
	}
	if shape := s.Source.Shape; s.FrontEnd != "" {
		front, err := frontend.New(s.FrontEnd, ops.Image(shape.Channels, shape.Height, shape.Width))
		if err != nil {
			return nil, head, err
		}
		head.Groups = front.Groups()
	}
	return c, head, nil
}
