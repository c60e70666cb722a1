package dataset

// subset has the chosen examples in the order given. If all are chosen, it is the split itself.
func (s Split) subset(chosen []int) (part Split) {
	switch size := s.shape().Size(); {
	case len(chosen) == len(s.Labels):
		return s
	case s.isReal():
		part = newSplit(gather(s.Images.Float32s(), chosen, size), gather(s.Labels, chosen, 1), s.shape())
	default:
		part = newSplit(gather(s.Images.Uint8s(), chosen, size), gather(s.Labels, chosen, 1), s.shape())
	}
	for _, example := range chosen {
		part.places = append(part.places, s.place(example))
	}
	return part
}

func gather[T any](rows []T, chosen []int, size int) []T {
	gathered := make([]T, 0, len(chosen)*size)
	for _, row := range chosen {
		gathered = append(gathered, rows[row*size:][:size]...)
	}
	return gathered
}

// between returns the examples [from, to), which share the split's memory.
func (s Split) between(from, to int) (part Split) {
	if size := s.shape().Size(); s.isReal() {
		part = newSplit(s.Images.Float32s()[from*size:to*size:to*size], s.Labels[from:to:to], s.shape())
	} else {
		part = newSplit(s.Images.Uint8s()[from*size:to*size:to*size], s.Labels[from:to:to], s.shape())
	}
	for i := from; i < to; i++ {
		part.places = append(part.places, s.place(i))
	}
	return part
}
