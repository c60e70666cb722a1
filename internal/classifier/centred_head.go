package classifier

import (
	"encoding/json"
	"errors"
	"maps"

	"gorgonia.org/tensor"

	"genbound/internal/network"
)

// A dense head on centred features needs no centring if its bias does that: W·(x − centre) + b = W·x + (b − W·centre).
// Its file has this bias, so the weights are right for the module that they came from. The two forms round
// differently, so the metadata keeps the one whose errors were counted.

// CentredHeadKey has a centredHead as JSON, in the metadata of a file of weights.
const CentredHeadKey = "centred_head"

type centredHead struct {
	Centre []float32 `json:"centre"`
	Bias   []float32 `json:"bias"`
}

// FoldInto returns the weights and metadata to save for a model that is one dense layer with a bias.
func (c *Centring) FoldInto(model *network.Network, weights network.Weights) (network.Weights, map[string]string,
	error,
) {
	head := model.Plan().Head().Params
	matrix, bias := weights[head[0].Name].Float32s(), weights[head[1].Name].Float32s()
	folded := make([]float32, len(bias))
	for unit := range bias {
		sum := float64(bias[unit])
		for i, centre := range c.Centre {
			sum -= float64(matrix[unit*len(c.Centre)+i]) * float64(centre)
		}
		folded[unit] = float32(sum)
	}
	weights = maps.Clone(weights)
	weights[head[1].Name] = tensor.New(tensor.WithShape(head[1].Dims...), tensor.WithBacking(folded))
	text, err := json.Marshal(centredHead{Centre: c.Centre, Bias: bias})
	return weights, map[string]string{CentredHeadKey: string(text)}, err
}

// unfold undoes [Centring.FoldInto].
func (c *Classifier) unfold(text string) error {
	var kept centredHead
	p := c.Model.Plan()
	if json.Unmarshal([]byte(text), &kept) != nil || len(kept.Centre) != p.InputShape().Size() ||
		!p.Head().HasBias() || len(kept.Bias) != p.Head().Params[1].Size() {
		return errors.New("the centring of its head is damaged")
	}
	c.Centring = &Centring{Centre: kept.Centre}
	copy(c.Weights[p.Head().Params[1].Name].Float32s(), kept.Bias)
	return nil
}
