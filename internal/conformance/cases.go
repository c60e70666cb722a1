package conformance

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/internal/random"
	"genbound/sgld"
)

// inputs says what weights and pixels a case gets.
type inputs int

const (
	randomInputs inputs = iota
	// exactInputs are small multiples of ¼, so that the forward pass is exact in float32, with many
	// pooling ties and many ReLUs at exactly 0.
	exactInputs
	// blankInputs makes every other image zero, which gives a model without biases a zero gradient.
	blankInputs
	// brightInputs are from 0.5 to 1, and every other image is one flat grey.
	brightInputs
)

// testCase is a model, a batch, and the chunk size that the batch is cut into.
type testCase struct {
	network.Spec
	batch, chunk int
	inputs       inputs
	trajectory   bool
	unfused      bool   // a step runs a kernel for every operation
	frozen       string // patterns for the tensors that are
	role         Role
	tf32         bool // it is for a device that rounds so
	seed         uint64
	// A trajectory may change the default settings, and then has a name for the variant.
	variant string
	change  func(*sgld.Settings)
}

func (c testCase) String() string {
	kind := [...]string{"", ", exact ties", ", zero gradients", ""}[c.inputs]
	if c.unfused {
		kind += ", unfused"
	}
	if c.frozen != "" {
		kind += ", with " + c.frozen + " frozen"
	}
	return fmt.Sprintf("%s on %d×%d×%d, batch %d in chunks of %d%s", c.Layers, c.Channels, c.Height, c.Width, c.batch,
		c.chunk, kind)
}

func spec(layers string, channels, height, width, classes int) network.Spec {
	return network.Spec{Layers: layers, Channels: channels, Height: height, Width: width, Classes: classes}
}

func fixedCases() []testCase {
	squared, bounded := spec("fc:9", 1, 2, 3, 4), spec("fc:10", 1, 2, 3, 4)
	squared.Loss, bounded.Loss = plan.SquaredError, plan.Bounded
	logistic, boundedLogistic := spec("conv:4:2,pool:2,fc:11", 1, 4, 3, 2), spec("fc:12", 1, 2, 3, 2)
	logistic.OneLogit, boundedLogistic.OneLogit, boundedLogistic.Loss = true, true, plan.Bounded
	return []testCase{
		{Spec: spec("mlp", 1, 28, 28, 10), batch: 7, chunk: 4},
		{Spec: spec("alexnet", 1, 28, 28, 10), batch: 3, chunk: 2},
		{Spec: spec("alexnet-zhang", 3, 7, 6, 10), batch: 2, chunk: 2},
		{Spec: spec("margin-cnn", 1, 8, 8, 10), batch: 2, chunk: 2},
		{Spec: spec("out", 1, 1, 1, 2), batch: 1, chunk: 1, trajectory: true},
		{Spec: squared, batch: 5, chunk: 3, trajectory: true},
		{Spec: bounded, batch: 5, chunk: 3, trajectory: true},
		{Spec: logistic, batch: 7, chunk: 3, trajectory: true},
		{Spec: boundedLogistic, batch: 7, chunk: 4, trajectory: true},
		{Spec: spec("conv:6:3,pool:3,conv:17:2,pool:2,fc:9", 1, 12, 11, 4), batch: 3, chunk: 2, trajectory: true},
		{Spec: spec("conv:5:3:pad=1,pool:3:stride=2:pad=1,conv:7:3:pad=1,pool:3:stride=2:pad=1", 3, 6, 5, 3), batch: 4,
			chunk: 3, trajectory: true, seed: 3, role: ForAWay},
		// Past every block size: more rows than a chunk or a thread block, more inputs than a panel's depth.
		{Spec: spec("conv:3:2,pool:2,fc:5", 1, 3, 5, 3), batch: 700, chunk: 700},
		{Spec: spec("fc:70,fc:1100", 3, 19, 20, 37), batch: 13, chunk: 13},
		{Spec: spec("conv:5:1,conv:70:3:pad=1,pool:4", 2, 4, 4, 3), batch: 15, chunk: 15},
		{Spec: spec("pool:2:stride=1,conv:4:3:stride=2:pad=3,pool:2:stride=3,pool:2:stride=1:pad=1", 2, 9, 8, 3),
			batch: 4, chunk: 3, trajectory: true},
		// Multiples of 4, which a GPU reads four at a time: gradients through flipped filters, with strides and
		// padding, and through patches.
		{Spec: spec("conv:32:2:pad=2,conv:8:3:stride=2:pad=1,pool:2:stride=1,conv:12:2,pool:2,fc:20", 4, 5, 4, 6),
			batch: 5, chunk: 3, role: ForAWay},
		{Spec: spec("conv:28:1,conv:132:2:pad=2:bias=false,pool:3:stride=2:pad=1,out:bias=false", 8, 4, 3, 4), batch: 3,
			chunk: 3, role: ForAWay},
		{Spec: spec("conv:8:2,pool:2,conv:4:2:pad=1,fc:68,fc:8", 4, 5, 5, 3), batch: 135, chunk: 135, role: ForAWay},
		{Spec: spec("conv:8:3:pad=1,pool:3:stride=2:pad=1,conv:12:2,pool:2,fc:8", 4, 6, 6, 4), batch: 5, chunk: 5,
			inputs: exactInputs, role: ForAWay},
		// More layers than share a kernel on a GPU.
		{Spec: spec("conv:4:1,pool:4"+strings.Repeat(",fc:12", 17), 4, 4, 4, 3), batch: 3, chunk: 2, role: ForAWay},
		// Branches: from the image, nested, with a δ that two layers share, with a shortcut of their own, and among
		// vectors.
		{Spec: spec("res(conv:4:3:pad=1,res(conv:4:1:act=none),conv:2:1),pool:2,fc:5", 2, 5, 4, 3), batch: 4, chunk: 3,
			trajectory: true},
		{Spec: spec("conv:4:1,res(res(conv:4:1),conv:8:3:stride=2:pad=1:act=none),fc:8,res(fc:12:act=none),res(fc:12)",
			3, 5, 6, 4), batch: 4, chunk: 4, trajectory: true, role: ForAWay},
		{Spec: spec("conv:5:2:act=none,pool:2,res(pool:3:stride=1:pad=1),conv:3:1,pool:1,pool:2,fc:6:act=none", 1, 7, 7,
			3), batch: 5, chunk: 2, trajectory: true},
		{Spec: spec("conv:4:2:act=tanh,pool:2,res(conv:4:1:act=tanh),fc:9:act=tanh", 2, 7, 6, 3), batch: 5, chunk: 4,
			trajectory: true, role: ForAWay},
		// Norms: on the image, with odd sizes, without a scale or a shift, on a vector, and over more than a run of
		// sums.
		{Spec: spec("norm:1:act=gelu,conv:6:3:pad=1:act=none,norm:2,avgpool:3:stride=2:pad=1,"+
			"fc:20:act=none,norm:2:act=softplus",
			3, 5, 6, 3), batch: 5, chunk: 4, trajectory: true, role: ForAWay},
		{Spec: spec("conv:20:2,norm:5:affine=false,conv:70:1:bias=false,"+
			"norm:7:bias=false:eps=0.01:act=none,avgpool:all", 2,
			18, 17, 4), batch: 3, chunk: 2},
		// Layer norms: on the image, before a padded convolution and a sum, and on vectors.
		{Spec: spec("layernorm:act=none,conv:4:2,layernorm:flat=true,res(conv:4:3:pad=1,layernorm:act=none),"+
			"fc:9:act=none,layernorm:bias=false:act=gelu,layernorm:affine=false", 3, 4, 5, 3),
			batch: 5, chunk: 4, trajectory: true},
		{Spec: spec("resnet20", 3, 7, 6, 4), batch: 2, chunk: 2},
		// More positions than a GPU sums in registers, with and without a pool.
		{Spec: spec("conv:4:3:pad=1,res(conv:4:3:pad=1:act=none,norm:1:act=none),conv:3:2,pool:4", 1, 24, 23, 3),
			batch: 3, chunk: 2},
		// Residual blocks, where a GPU's kernel also adds the shortcut and fills the next convolution's border.
		{Spec: spec("conv:8:1,res(conv:8:3:pad=1:act=none,norm:2),res(conv:12:3:stride=2:pad=1,norm:3:act=none),"+
			"res(conv:12:3:pad=1,conv:12:3:pad=1:act=none),pool:2:stride=1,conv:5:3:pad=1,norm:1,conv:4:2:pad=1", 2, 5,
			4, 3),
			batch: 3, chunk: 3, role: ForAWay},
		// Norms whose groups have more channels than a GPU's block has threads, in packs of four and not.
		{Spec: spec("conv:1032:1,norm:1,conv:514:1:act=none,norm:2", 1, 1, 2, 3), batch: 2, chunk: 2},
		// Convolutions without a pool, with strides that are larger than the filter or do not divide the image.
		{Spec: spec("conv:9:3:stride=2:pad=2:act=gelu,conv:17:2:stride=3:pad=3,"+
			"avgpool:2:stride=1:pad=1:count-pad=false", 2, 9,
			12, 3), batch: 5, chunk: 3, trajectory: true},
		{Spec: spec("conv:5:5:stride=3:pad=1:act=softplus,conv:4:1:stride=2:pad=1,avgpool:2", 1, 14, 13, 3), batch: 4,
			chunk: 3},
		// 3×3 filters over whole vectors of channels and even sides, where a CPU uses Winograd's method: each padding,
		// a narrow last panel, and with and without a ReLU before.
		{Spec: spec("conv:16:1,conv:80:3:pad=1:act=tanh,conv:32:3,conv:16:3:pad=2,conv:16:3:pad=3,avgpool:2", 2, 4, 10,
			3), batch: 3, chunk: 2},
		// Outputs that no dense layer makes, and a value that is added to itself.
		{Spec: spec("conv:4:3:pad=1,add:1,from:1,conv:4:1:act=tanh,add:2,act:relu,conv:3:1,avgpool:all,end", 2, 4, 4,
			3), batch: 4, chunk: 3, trajectory: true, role: ForAWay},
		{Spec: spec("fc:3:act=gelu,from:0,fc:3,add:1,end", 1, 2, 3, 3), batch: 4, chunk: 3, trajectory: true},
		{Spec: spec("conv:4:2,pool:2,res(conv:4:3:pad=1,pool:1),fc:7", 1, 7, 6, 3), batch: 6, chunk: 4,
			inputs: exactInputs, unfused: true, role: ForShared},
		{Spec: spec("conv:5:2,pool:3,conv:18:2,pool:2,fc:7", 1, 11, 10, 3), batch: 9, chunk: 4, inputs: exactInputs},
		{Spec: spec("pool:2,conv:9:2:pad=1,pool:3:stride=2:pad=1,pool:2:stride=1", 2, 10, 9, 4), batch: 6, chunk: 6,
			inputs: exactInputs},
		{Spec: spec("conv:4:3:bias=false,pool:2,fc:6:bias=false,out:bias=false", 1, 7, 7, 3), batch: 5, chunk: 2,
			inputs: blankInputs},
		{Spec: spec("fc:6:bias=false,out:bias=false", 1, 3, 3, 3), batch: 1, chunk: 1, inputs: blankInputs},
	}
}

// smoothCases have no ReLU and no max-pool, which TF32's rounding would flip. Their sizes are multiples of 4 and not.
func smoothCases() []testCase {
	return []testCase{
		{Spec: spec("conv:8:3:pad=1:act=tanh,conv:8:3:pad=1:act=none,norm:2:act=none,add:1,avgpool:2,fc:12:act=tanh",
			3, 6, 4, 4), batch: 5, chunk: 3, tf32: true},
	}
}

// methodCases run each method with each noise, and spread the other settings over them.
func methodCases() (cases []testCase) {
	methods := []struct {
		name string
		sgld.Method
	}{
		{"Langevin", nil},
		{"momentum", sgld.Momentum{Coefficient: 0.8}},
		{"Nesterov", sgld.Momentum{Coefficient: 0.8, Nesterov: true}},
		{"Entropy-SGD", sgld.Entropy{Scope: 3, InnerSteps: 6, Alpha: 0.3, OuterRate: 0.2}},
		{"Adam", sgld.Adam{Beta1: 0.8, Beta2: 0.9, Epsilon: 0.1}},
	}
	extras := []struct {
		name   string
		change func(*sgld.Settings)
	}{
		{"Gaussian noise", func(*sgld.Settings) {}},
		{"Laplace noise, weight decay, probe of all", func(s *sgld.Settings) {
			s.Noise, s.WeightDecay, s.Probe = sgld.Laplace, 0.5, sgld.Probe{Set: sgld.TrainingSet}
		}},
		{"weight decay, suffix mean, probe of 2", func(s *sgld.Settings) {
			s.WeightDecay, s.Average, s.Probe = 0.5, sgld.MeanFrom(8), sgld.Probe{Set: sgld.TrainingSet, Count: 2}
		}},
		{"exponential average, probe of test examples", func(s *sgld.Settings) {
			s.Average, s.Probe = sgld.ExponentialAverage(0.7), sgld.Probe{Set: sgld.TestSet}
		}},
		// With this much noise, ⟨d, ε⟩ counts for as much as ‖d‖² does.
		{"Λ and twins, weight decay", func(s *sgld.Settings) {
			s.Certify, s.Twins, s.WeightDecay, s.Sigma = true, &sgld.Twins{}, 0.5, sgld.Constant(0.02)
		}},
		{"Λ at given nats a step, probe of 2", func(s *sgld.Settings) {
			s.Certify, s.NatsPerStep, s.ExampleSums, s.Sigma = true, 0.7, false, sgld.Constant(0.02)
			s.Probe = sgld.Probe{Set: sgld.TrainingSet, Count: 2}
		}},
	}
	for i, method := range methods {
		for j, extra := range extras {
			cases = append(cases, testCase{
				Spec: spec("conv:3:2,pool:2,fc:6", 1, 5, 4, 3), batch: 4, chunk: 3, seed: uint64(i + j),
				variant: method.name + ", " + extra.name,
				change: func(s *sgld.Settings) {
					s.Method = method.Method
					extra.change(s)
				},
			})
		}
	}
	cases[len(cases)-3].role = ForShared // Adam, with an average
	for seed, probe := range []sgld.ProbeSet{sgld.OwnBatch, sgld.TestSet, sgld.TrainingSet} {
		cases = append(cases, testCase{
			Spec: spec("conv:4:2:act=gelu,norm:2", 2, 5, 4, 3), batch: 4, chunk: 3, seed: uint64(seed),
			variant: fmt.Sprint("augmentation with twins, probe ", seed),
			change: func(s *sgld.Settings) {
				s.Augment = &sgld.Augment{Crop: 1 + seed/2, Flip: seed != 1, Fill: []float32{-0.5, 0.25}}
				s.Probe.Set, s.Twins, s.Sigma = probe, &sgld.Twins{}, sgld.Constant(0.02)
			},
		})
	}
	cases[len(cases)-1].role = ForShared
	return cases
}

func generatedCases(count int) []testCase {
	var cases []testCase
	source := random.New(0, random.Synthetic, 0)
	for len(cases) < count {
		generate := generateLayers
		if len(cases)%3 == 2 {
			generate = generateBranches
		}
		c := testCase{
			Spec:  spec(generate(source), 1+source.IntN(4), 1+source.IntN(13), 1+source.IntN(13), 2+source.IntN(10)),
			batch: 1 + source.IntN(14), chunk: 1 + source.IntN(14), seed: uint64(len(cases)),
			unfused: len(cases)%4 == 3,
		}
		model, err := network.New(c.Spec)
		if err != nil { // the layers do not fit the image
			continue
		}
		// A long path through a large model is sure to pass a near-tie.
		c.trajectory = c.batch*model.Plan().ActivationSize() < 2500
		cases = append(cases, c)
	}
	return cases
}

func generateLayers(source *rand.Rand) string {
	var layers []string
	bias := func() string { return fmt.Sprintf(":bias=%t", source.IntN(4) > 0) }
	for range source.IntN(3) {
		layers = append(layers, fmt.Sprintf("conv:%d:%d:stride=%d:pad=%d%s",
			2+source.IntN(20), 1+source.IntN(5), 1+source.IntN(4)/3, source.IntN(3), bias()))
		if size := source.IntN(4); size > 0 {
			layers = append(layers, fmt.Sprintf("pool:%d:stride=%d:pad=%d", size, 1+source.IntN(3),
				source.IntN(size/2+1)))
		}
	}
	for range source.IntN(3) {
		layers = append(layers, fmt.Sprintf("fc:%d%s", 3+source.IntN(80), bias()))
	}
	return strings.ReplaceAll(strings.Join(append(layers, "out"+bias()), ","), ":bias=true", "")
}

// generateBranches makes a graph in which any item may go on from an earlier one, or add one. Whatever is left over is
// added at the end.
func generateBranches(source *rand.Rand) string {
	pick := func(choices ...string) string { return choices[source.IntN(len(choices))] }
	act := func() string { return pick("", ":act=none", ":act=tanh", ":act=gelu", ":act=softplus") }
	channels := 8 + 2*source.IntN(7)
	items := []string{fmt.Sprintf("conv:%d:%d:stride=%d:pad=1%s", channels, 1+source.IntN(3), 1+source.IntN(2), act())}
	var ends []string
	for range 2 + source.IntN(5) {
		if earlier := 1 + source.IntN(len(items)); source.IntN(3) == 0 {
			ends, items = append(ends, fmt.Sprint("add:", len(items))), append(items, fmt.Sprint("from:", earlier))
		}
		items = append(items, pick(
			fmt.Sprintf("conv:%d:%s%s", channels, pick("1", "3:pad=1", "3:pad=1:bias=false"), act()),
			"norm:"+pick("1", "2", "1:affine=false")+act(), pick("pool", "avgpool")+":3:stride=1:pad=1",
			fmt.Sprint("add:", 1+source.IntN(len(items))), "act:"+pick("relu", "gelu"),
			fmt.Sprintf("res(conv:%d:1:act=none,norm:2:act=none)", channels)))
	}
	return strings.Join(append(append(items, ends...), pick("avgpool:all", "avgpool:2", "act:relu", "fc:9"+act())), ",")
}
