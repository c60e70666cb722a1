package margin

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"genbound/internal/network"
)

// Order is L, for which scaling θ by c scales the outputs by c^L unless a layer after the first has a bias; such layers
// are named. It fails for a model whose margin cannot be normalised, as a whole and layer by layer.
func Order(model *network.Network) (order int, biased []string, err error) {
	order, biased, err = model.Graph().Order()
	if err == nil && order != len(model.Plan().Weights) {
		err = errors.New("its branches meet in add1, so no product of its layers' norms scales as its outputs do")
	}
	if err != nil {
		return 0, nil, fmt.Errorf("margin cannot use this --model: %w", err)
	}
	return order, biased, nil
}

// Row is the state of a run after an epoch. A figure that is not defined or not measured is NaN.
type Row struct {
	Epoch     int64
	Rate      float64 // at which the epoch was accepted
	Rollbacks int     // tries of this epoch that were undone

	Log10Loss, Norm, LeastQ     float64 // of the mean training loss; ρ; min q_i
	Margin, Layerwise, Smoothed float64
	Cosine, Slackness           float64 // the KKT residuals, which go to 1 and to 0

	TrainAccuracy, TestAccuracy, CleanTestAccuracy float64
}

// fit is how the current weights fit the training set.
type fit struct {
	logits  []Logits
	logLoss float64 // ln of the mean
}

// measureFit gives up, with an infinite loss, as soon as ln of the mean is sure to be above the ceiling.
func (t *Trainer) measureFit(ceiling float64) (f fit, err error) {
	var logs []float64
	count, share := len(t.train.Labels), 0.0 // of the ceiling, so far
	f.logits, err = t.net.logits(t.trainSet, count, func(i int, z Logits) bool {
		logs = append(logs, t.Loss.log(z.rivals(int(t.train.Labels[i]))))
		share += math.Exp(logs[i]-ceiling) / float64(count)
		return share > 1.001 // well beyond rounding
	})
	switch {
	case err != nil || floats.HasNaN(logs):
		f.logLoss = math.NaN()
	case len(logs) < count:
		f.logLoss = math.Inf(1)
	default:
		f.logLoss = floats.LogSumExp(logs) - math.Log(float64(count))
	}
	return f, err
}

func accuracy(logits []Logits, labels []int32) float64 {
	correct := 0.0
	for i, z := range logits {
		if z.Predicts(int(labels[i])) {
			correct++
		}
	}
	return correct / float64(len(logits))
}

func (t *Trainer) margins() []float64 {
	q := make([]float64, len(t.fit.logits))
	for i, z := range t.fit.logits {
		q[i], _ = z.Margin(int(t.train.Labels[i]))
	}
	return q
}

// row has what costs no further pass over the examples.
func (t *Trainer) row() Row {
	nan := math.NaN()
	r := Row{
		Epoch: t.epoch, Rate: t.rate, Rollbacks: t.rollbacks, Log10Loss: t.fit.logLoss / math.Ln10,
		LeastQ:        slices.Min(t.margins()),
		TrainAccuracy: accuracy(t.fit.logits, t.train.Labels), Cosine: nan, Slackness: nan, TestAccuracy: nan,
		CleanTestAccuracy: nan,
	}
	if t.epoch == 0 {
		r.Rate = nan
	}
	product, end := 1.0, len(t.accepted)
	for _, pair := range slices.Backward(t.plan.Weights) { // a bias counts with its layer
		layer := t.accepted[pair.Layer.Weight:end]
		squared := dot(layer, layer)
		r.Norm, product, end = r.Norm+squared, product*math.Sqrt(squared), pair.Layer.Weight
	}
	r.Norm = math.Sqrt(r.Norm)
	order := len(t.plan.Weights)
	scale, total := math.Pow(r.Norm, float64(order)), t.fit.logLoss+math.Log(float64(len(t.train.Labels)))
	r.Margin, r.Layerwise, r.Smoothed = r.LeastQ/scale, r.LeastQ/product, t.Loss.inverse(total)/scale
	return r
}

func (t *Trainer) evaluate(r *Row) error {
	tests, err := t.net.logits(t.testSet, len(t.test.Labels), nil)
	if err != nil {
		return err
	}
	r.TestAccuracy, r.CleanTestAccuracy = accuracy(tests, t.test.Labels), accuracy(tests, t.test.Clean())
	if q := t.margins(); r.LeastQ > 0 {
		r.Slackness = 0
		for i, multiplier := range t.shares(func(i int) float64 { return -q[i] }) {
			r.Slackness += multiplier * (q[i]/r.LeastQ - 1)
		}
	}
	descent, err := t.descent()
	r.Cosine = cosine(t.accepted, descent)
	return err
}

// shares is each example's dℓ/ds at the given s, over the sum of them all.
func (t *Trainer) shares(s func(example int) float64) []float64 {
	shares := make([]float64, len(t.fit.logits))
	for i := range shares {
		shares[i] = t.Loss.logSlope(s(i))
	}
	total := floats.LogSumExp(shares)
	for i := range shares {
		shares[i] = math.Exp(shares[i] - total)
	}
	return shares
}

// negligible is the total share of the examples that the direction of descent may leave out. It is below float32's
// precision.
const negligible = 1e-9

// descent is −∇𝓛 times a positive factor that keeps it within float32.
func (t *Trainer) descent() ([]float32, error) {
	rivals := func(i int) float64 { return t.fit.logits[i].rivals(int(t.train.Labels[i])) }
	shares := t.shares(rivals)
	var examples []int32
	for i, share := range shares {
		if share > negligible/float64(len(shares)) {
			examples = append(examples, int32(i))
		}
	}
	return t.net.gradient(t.trainSet, examples, func(place int, delta []float32) {
		i := int(examples[place])
		z, label, s := t.fit.logits[i], int(t.train.Labels[i]), rivals(i)
		for class := range z {
			if class != label {
				AddMargin(delta, label, class, shares[i]*math.Exp(z[class]-z[label]-s))
			}
		}
	})
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func cosine(a, b []float32) float64 {
	if len(a) != len(b) {
		return math.NaN()
	}
	return dot(a, b) / math.Sqrt(dot(a, a)*dot(b, b))
}
