package dataset

import "slices"

// Normalization maps a pixel p of channel c to (p/255 − Mean[c]) / Deviation[c].
type Normalization struct {
	Mean      []float64 `json:"mean"`
	Deviation []float64 `json:"deviation"`
}

// imageNet has the constants that torchvision's models were trained with.
var imageNet = Normalization{Mean: []float64{0.485, 0.456, 0.406}, Deviation: []float64{0.229, 0.224, 0.225}}

// normalized repeats a grey picture, if the normalisation has more channels.
func (s Split) normalized(chosen []int, n Normalization) []float32 {
	shape := s.shape()
	size, plane := shape.Size(), shape.Positions()
	if s.isReal() && len(n.Mean) == shape.Channels && slices.Equal(n.Mean, make([]float64, len(n.Mean))) &&
		slices.Equal(n.Deviation, slices.Repeat([]float64{1}, len(n.Mean))) {
		// A whole split needs no copy, which matters for features, since they are large.
		if len(chosen) == len(s.Labels) && slices.IsSorted(chosen) {
			return s.Images.Float32s()
		}
		return gather(s.Images.Float32s(), chosen, size)
	}
	pixels := make([]float32, len(chosen)*len(n.Mean)*plane)
	for channel := range n.Mean {
		normalize := func(unit float64) float32 { return float32((unit - n.Mean[channel]) / n.Deviation[channel]) }
		var table [256]float32
		for pixel := range table {
			table[pixel] = normalize(float64(pixel) / 255)
		}
		for i, example := range chosen {
			from, to := example*size+channel%shape.Channels*plane, pixels[(i*len(n.Mean)+channel)*plane:][:plane]
			if s.isReal() {
				for j, pixel := range s.Images.Float32s()[from:][:plane] {
					to[j] = normalize(float64(pixel))
				}
			} else {
				for j, pixel := range s.Images.Uint8s()[from:][:plane] {
					to[j] = table[pixel]
				}
			}
		}
	}
	return pixels
}

// measure is each channel's mean and standard deviation. A constant channel keeps its scale.
func (s Split) measure() (n Normalization) {
	for _, channel := range s.Channels() {
		if channel.Deviation == 0 {
			channel.Deviation = 1
		}
		n.Mean, n.Deviation = append(n.Mean, channel.Mean), append(n.Deviation, channel.Deviation)
	}
	return n
}
