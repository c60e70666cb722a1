package conformance

import "genbound/sgld"

// pretrainedCases have the layers that models from PyTorch bring, and frozen ones.
func pretrainedCases() []testCase {
	return []testCase{
		// Every further activation, on inputs wide enough to pass its kinks.
		{Spec: spec("conv:5:2:act=none,constant:times=9,act:relu6,conv:6:1:act=leakyrelu(0.2),conv:7:2:act=elu,"+
			"constant:times=5,act:hardswish,fc:19:act=silu,constant:times=6,act:hardsigmoid,fc:9:act=elu(0.5),"+
			"fc:8:act=sigmoid", 2, 5, 4, 3), batch: 5, chunk: 3, trajectory: true, role: ForShared},
		// Scales and shifts: by channel, by value and for all, with and without a ReLU on either side.
		{Spec: spec("constant:times=2/-1/0.5:plus=0.3/0/-1,conv:18:2:act=none,batchnorm,affine:18x1x1:bias=false,"+
			"conv:3:1,batchnorm:affine=false:act=none,affine:3x4x3:scale=false,batchnorm:flat=true:act=tanh,"+
			"affine:1:act=none,fc:37:act=none,batchnorm:eps=0.1", 3, 5, 4, 3), batch: 5, chunk: 3, trajectory: true},
		// A block of a MobileNet, with its gate.
		{Spec: spec("conv:20:1,conv:20:3:stride=2:pad=1:groups=20:bias=false:act=none,batchnorm,avgpool:all,"+
			"conv:5:1,conv:20:1,from:3,mul:6,pad:0:1:2:0,conv:6:2:groups=2,concat:10,dropout:0.3", 2, 7, 6, 3),
			batch: 5, chunk: 3, trajectory: true, role: ForShared},
		// Groups: several filters for each channel, several channels for each filter, and more than a few vectors of
		// them.
		{Spec: spec("conv:12:2:pad=2:groups=4:act=tanh,conv:3:3:stride=3:groups=3,conv:70:1,"+
			"conv:70:2:pad=1:groups=70,conv:40:1:groups=2:act=none", 4, 6, 5, 3), batch: 4, chunk: 3, trajectory: true},
		{Spec: spec("conv:3:5:pad=2:groups=3:act=none,batchnorm:act=silu,avgpool:all", 3, 40, 37, 3), batch: 2,
			chunk: 2},
		// A DenseNet's joins, and products of whole branches and of one with itself.
		{Spec: spec("conv:4:3:pad=1,concat:0,batchnorm,conv:6:1,mul:2,concat:2,mul:6,pool:2,fc:5,fc:4:act=tanh,"+
			"concat:9", 2, 4, 5, 3), batch: 5, chunk: 4, trajectory: true},
		// A table's row, which meets vectors.
		{Spec: spec("fc:6,add:0,mul:0,concat:0", 1, 1, 6, 3), batch: 4, chunk: 3},
		// Frozen layers of every kind, before and behind those that train, and layers of which a half is frozen.
		{Spec: spec("conv:4:3:pad=1,conv:8:3:pad=1:act=none,norm:2,res(conv:8:3:pad=1:groups=4,batchnorm:act=none),"+
			"conv:8:2,pool:2,fc:12,fc:8", 4, 5, 5, 3), frozen: "conv2,norm1,conv3,batchnorm1,conv4,fc1,fc3", batch: 5,
			chunk: 3, trajectory: true, role: ForAWay},
		{Spec: spec("conv:4:2,batchnorm,conv:5:2,pool:2,layernorm,fc:7,fc:6", 1, 6, 6, 3),
			frozen: "conv1,batchnorm1.bias,conv2.weight,layernorm1.weight,fc1.bias", batch: 5, chunk: 3,
			trajectory: true},
	}
}

// pretrainedTwins have dropout in passes of every kind.
func pretrainedTwins() (cases []testCase) {
	for seed, probe := range []sgld.ProbeSet{sgld.TestSet, sgld.TrainingSet} {
		cases = append(cases, testCase{
			Spec:  spec("conv:6:2:groups=2,dropout:0.2,batchnorm,conv:3:1,fc:9,dropout:0.5", 2, 5, 4, 3),
			batch: 4, chunk: 3, seed: uint64(2 * seed), frozen: "conv2", role: []Role{ForShared, Further}[seed],
			variant: []string{"dropout with twins", "dropout with twins and augmentation"}[seed],
			change: func(s *sgld.Settings) {
				s.Probe.Set, s.Twins, s.Sigma = probe, &sgld.Twins{}, sgld.Constant(0.02)
				if seed == 1 {
					s.Augment = &sgld.Augment{Crop: 1, Flip: true, Fill: []float32{-0.5, 0.25}}
				}
			},
		})
	}
	return cases
}
