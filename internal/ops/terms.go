package ops

// What a dense layer and a convolution share. Each lists its terms y[out] += W[weight]·x[in], and adds a bias for each
// channel.

type termList func(visit func(out, weight, in int))

func affineForward(eachTerm termList, o Operands, y []float64) {
	x, weights, bias := o.X(), o.Param(0), o.Param(1)
	eachTerm(func(out, weight, in int) { y[out] += weights[weight] * x[in] })
	for out := 0; bias != nil && out < len(y); out++ {
		y[out] += bias[out/o.Out.Positions()]
	}
}

func affineBackward(eachTerm termList, k int, o Operands, delta, gradient []float64) {
	x, weights := o.X(), o.Param(0)
	switch k {
	case ofInput:
		eachTerm(func(out, weight, in int) { gradient[in] += weights[weight] * delta[out] })
	case ofWeight:
		eachTerm(func(out, weight, in int) { gradient[weight] += delta[out] * x[in] })
	case ofBias:
		for out, value := range delta {
			gradient[out/o.Out.Positions()] += value
		}
	}
}
