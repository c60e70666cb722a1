package network

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"genbound/internal/expect"
	"genbound/internal/ops"
	"genbound/internal/plan"
)

func forMNIST(layers string) Spec {
	return Spec{Layers: layers, Channels: 1, Height: 28, Width: 28, Classes: 10}
}

func mustBuild(t *testing.T, layers string) *Network {
	t.Helper()
	model, err := New(forMNIST(layers))
	expect.Success(t, err)
	return model
}

func TestSizesAndLayerLists(t *testing.T) {
	for layers, weights := range map[string]int{
		"mlp": 932362, "alexnet": 459018, "alexnet-zhang": 3997962, "margin-cnn": 3240768, "out": 7850,
		"resnet20": 271994,
		"conv:4:1:name=a%2Cb/c,norm:2:eps=0.1:bias=false," +
			"avgpool:2:pad=1:count-pad=false,add:3,act:gelu": 8 + 4 + 9010,
		"conv:32:5:pad=2, pool:2:stride=2, fc:128:bias=false":                 832 + 6272*128 + 1290,
		"res(conv:2:3:pad=1:stride=2, res(conv:2:1:act=none)),fc:4,res(fc:3)": 20 + 6 + 2 + 392*4 + 4 + 15 + 12 + 40,
		"conv:2:4:stride=3:bias=false,pool:2:stride=1":                        32 + 1290,
	} {
		model := mustBuild(t, layers)
		expect.Equal(t, layers, model.Plan().Size, weights)
		expect.Equal(t, "the plan of "+model.String(), mustBuild(t, model.String()).Plan(), model.Plan())
	}
}

func TestAlexNetIsFused(t *testing.T) {
	p := mustBuild(t, "alexnet").Plan()
	expect.Equal(t, "forward, backward, to-input and weight kernels",
		[]int{len(p.Forward), len(p.Backward), len(p.ToInput), len(p.Weights)}, []int{5, 4, 1, 5})
	expect.Equal(t, "responses of conv2", p.Forward[1].Responses(), ops.Image(192, 3, 3))
	var names []string
	for _, parameter := range p.Parameters {
		names = append(names, parameter.Name)
	}
	expect.Equal(t, "names", strings.Join(names, " "),
		"conv1.weight conv1.bias conv2.weight conv2.bias fc1.weight fc1.bias fc2.weight fc2.bias fc3.weight fc3.bias")
	expect.Equal(t, "shape of conv2.weight", p.Parameters[2].Dims, []int{192, 64, 5, 5})
}

func TestFusionIsOnlyALastPass(t *testing.T) {
	kernels := func(p *plan.Plan) (names string) {
		for _, layer := range p.Forward {
			names += layer.Name + " "
		}
		for _, pullback := range slices.Concat(p.Backward, p.ToInput) {
			names += "∂" + pullback.Layer.Name + map[bool]string{true: "* ", false: " "}[pullback.Masked]
		}
		return names
	}
	model := mustBuild(t, "conv:2:3,pool:2,res(conv:2:1)")
	expect.Equal(t, "unfused", kernels(model.Autodiff().Lower()),
		"conv1 relu1 pool1 conv2 relu2 add1 relu3 fc1 ∂fc1 ∂relu3 ∂relu2 ∂conv2 ∂sum with conv2 ∂x ∂pool1 ∂relu1 "+
			"∂conv1 ")
	expect.Equal(t, "fused", kernels(model.Plan()),
		"conv1 conv2 add1 fc1 ∂fc1* ∂relu2 ∂conv2 ∂sum with conv2 ∂x* ∂conv1 ")
}

func TestAModelAsksItsOperations(t *testing.T) {
	for layers, kink := range map[string]string{
		"out": "", "pool:2,fc:3:act=none": "", "fc:3": "relu1", "conv:2:3:act=none,pool:2": "pool1",
	} {
		expect.Equal(t, "the first kink of "+layers, mustBuild(t, layers).Graph().Kink(), kink)
	}
	order, biased, err := mustBuild(t, "conv:2:3,pool:2,fc:3:bias=false:act=none").Graph().Order()
	expect.Success(t, err)
	expect.Equal(t, "order and biased layers", fmt.Sprint(order, biased), "3 [fc2]")
	_, _, err = mustBuild(t, "fc:3,res(fc:3)").Graph().Order()
	expect.Error(t, err, "add1 is not homogeneous", "orders 2 and 1")

	// With weights of 1, a matrix has the norm √(rows·columns), and a block adds its two branches.
	model := mustBuild(t, "fc:4,res(fc:4)")
	ones := slices.Repeat([]float32{1}, model.Plan().Size)
	expect.Near(t, "Lipschitz constant", model.Graph().Lipschitz(1, ones), 56*(4+1)*math.Sqrt(40), 1e-5)
}

func TestBadModelsAreNamed(t *testing.T) {
	for layers, message := range map[string]string{
		"resnet":                              "use mlp, cnn",
		"":                                    "use mlp, cnn",
		"fc:8:act=swish":                      "act must be one of elu, gelu",
		"out:act=relu":                        "out of place",
		"res(conv:2:1":                        "res(LAYERS)",
		"res(conv:2:1))":                      "size must be",
		"res()":                               "use mlp",
		"res(out)":                            "must come last",
		"res(conv:2:3)":                       "turn 1×28×28 into 2×26×26",
		"res(fc:784)":                         "keep fc layers out",
		"fc:10,":                              "layer 2",
		"conv:8":                              "conv:FILTERS:SIZE",
		"conv:8:pad=1":                        "out of place",
		"fc:0":                                "units must be",
		"fc:99999999999999999999":             "units must be",
		"fc:8:pad=1":                          "out of place",
		"fc:8:bias=no":                        "true or false",
		"conv:8:3:pad=1:pad=2":                "twice",
		"conv:8:3:stride=0":                   "stride must be",
		"pool:2:pad=2":                        "half its size",
		"out,fc:3":                            "must come last",
		"fc:8,pool:1":                         "follows an fc layer",
		"conv:8:29":                           "larger than its 28×28 input",
		"pool:14,pool:3":                      "larger than its 2×2 input",
		"fc:1000000,fc:1000000":               "limit of 1073741824 weights",
		"conv:1000000:1":                      "values for one example",
		strings.Repeat("fc:2,", 1024) + "out": "limit of 1024",
		"conv:6:3,norm:4":                     "into 4 groups", "fc:4,norm:4": "groups of several values",
		"norm:1:eps=nan":    "eps must be",
		"avgpool:all:pad=1": "size must be", "fc:3,avgpool:all": "follows an fc layer", "add:1": "an earlier item",
		"res(from:0)": "outside res()", "fc:3,add:0": "one shape", "fc:3,from:0": "layer 1 leads to no output",
		"fc:3,end": "need 10 outputs", "end,fc:3": "must come last", "fc:3:name=a,fc:3:name=a": "may share a weight",
		"fc:3:name=%": "invalid URL escape",
	} {
		_, err := New(forMNIST(layers))
		expect.Error(t, err, message)
	}
}

func TestInitialWeights(t *testing.T) {
	model := mustBuild(t, "alexnet")
	deviation := func(values *tensor.Dense) (sd, largest float64) {
		var wide []float64
		for _, value := range values.Float32s() {
			wide, largest = append(wide, float64(value)), max(largest, math.Abs(float64(value)))
		}
		return stat.StdDev(wide, nil), largest
	}
	uniform, he := model.Uniform(1), model.He(1)
	sd, largest := deviation(uniform["conv2.weight"])
	expect.Near(t, "uniform deviation", sd, 1/math.Sqrt(3*1600), 0.01)
	expect.Near(t, "uniform limit", largest, 1.0/40, 1e-4)
	_, largest = deviation(uniform["conv2.bias"])
	expect.Near(t, "uniform bias limit", largest, 1.0/40, 0.03)
	sd, _ = deviation(he["conv2.weight"])
	expect.Near(t, "he deviation", sd, math.Sqrt(2.0/1600), 0.01)
	_, largest = deviation(he["conv2.bias"])
	expect.Equal(t, "he bias", largest, 0)

	flat := model.Plan().Flatten(uniform)
	expect.Equal(t, "the same seed", model.Plan().Flatten(model.Uniform(1)), flat)
	expect.Equal(t, "another seed is the same", model.Plan().Flatten(model.Uniform(2))[0] == flat[0], false)
	expect.Equal(t, "round trip", model.Plan().Unflatten(flat)["conv2.weight"].Float32s(),
		uniform["conv2.weight"].Float32s())
}

func TestWeightsThatDoNotFitAreNamed(t *testing.T) {
	model := mustBuild(t, "fc:3")
	expect.Success(t, model.Check(model.Uniform(0)))
	for message, spoil := range map[string]func(Weights){
		"fc2.bias is missing":     func(w Weights) { delete(w, "fc2.bias") },
		`"fc3.bias" is not part`:  func(w Weights) { w["fc3.bias"] = w["fc2.bias"] },
		"fc1.bias has shape [10]": func(w Weights) { w["fc1.bias"] = w["fc2.bias"] },
		"fc1.bias must be float32": func(w Weights) {
			w["fc1.bias"] = tensor.New(tensor.WithBacking([]float64{1, 2, 3}))
		},
		"tensor fc1.weight holds NaN":  func(w Weights) { w["fc1.weight"].Float32s()[5] = float32(math.NaN()) },
		"tensor fc1.weight holds -Inf": func(w Weights) { w["fc1.weight"].Float32s()[5] = float32(math.Inf(-1)) },
	} {
		weights := model.Uniform(0)
		spoil(weights)
		expect.Error(t, model.Check(weights), message)
	}
}
