package dataset

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Channel has the statistics of one channel's pixels, on the scale on which white is 1.
type Channel struct{ Mean, Deviation, Min, Max float64 }

// Channels measures each channel over all images.
func (s Split) Channels() (channels []Channel) {
	if s.Images == nil {
		return nil
	}
	for channel := range s.shape().Channels {
		if s.isReal() {
			channels = append(channels, s.measureReals(channel))
		} else {
			channels = append(channels, s.measureBytes(channel))
		}
	}
	return channels
}

func (s Split) measureBytes(channel int) Channel {
	shape := s.shape()
	var counts [256]float64
	for image := range slices.Chunk(s.Images.Uint8s(), shape.Size()) {
		for _, pixel := range image[channel*shape.Positions():][:shape.Positions()] {
			counts[pixel]++
		}
	}
	mean, deviation := stat.PopMeanStdDev(floats.Span(make([]float64, 256), 0, 255), counts[:])
	used, _ := floats.Find(nil, func(count float64) bool { return count > 0 }, counts[:], -1)
	return Channel{mean / 255, deviation / 255, float64(used[0]) / 255, float64(used[len(used)-1]) / 255}
}

// measureReals sums the distances from the first pixel, so that a constant channel has a deviation of exactly 0.
func (s Split) measureReals(channel int) Channel {
	shape, pixels := s.shape(), s.Images.Float32s()
	origin := float64(pixels[channel*shape.Positions()])
	measured, sum, squares := Channel{Min: origin, Max: origin}, 0.0, 0.0
	for image := range slices.Chunk(pixels, shape.Size()) {
		for _, pixel := range image[channel*shape.Positions():][:shape.Positions()] {
			value := float64(pixel)
			sum, squares = sum+(value-origin), squares+(value-origin)*(value-origin)
			measured.Min, measured.Max = min(measured.Min, value), max(measured.Max, value)
		}
	}
	count := float64(len(s.Labels) * shape.Positions())
	measured.Mean, measured.Deviation = origin+sum/count, math.Sqrt(max(0, squares/count-sum*sum/(count*count)))
	return measured
}
