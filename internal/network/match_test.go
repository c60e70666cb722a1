package network

import (
	"fmt"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// renamed gives the i-th layer's tensors the i-th module's name.
func renamed(model *Network, weights Weights, modules ...string) Weights {
	result, layer := Weights{}, -1
	for _, p := range model.Plan().Parameters {
		if !p.IsAdded() {
			layer++
		}
		result[modules[layer]+p.Name[strings.LastIndex(p.Name, "."):]] = weights[p.Name]
	}
	return result
}

const sameShapes = "conv:2:3,norm:2,pool:13,fc:8,fc:8:bias=false,fc:8"

func TestStateDictsMatchAsPeopleSaveThem(t *testing.T) {
	model := mustBuild(t, sameShapes)
	own := model.Normal(1, 1)
	for _, modules := range []string{
		"conv1 norm1 fc1 fc2 fc3 fc4", "0 1 5 9 10 12",
		"features.0 features.1 classifier.0 classifier.2 classifier.4 classifier.6",
		"stem gn hidden1 hidden2 hidden3 head", "c n layers.0.0 layers.0.2 layers.1.0 a",
	} {
		for _, prefix := range []string{"", "module.", "_module.", "_orig_mod.", "_orig_mod.module."} {
			names := strings.Fields(prefix + strings.ReplaceAll(modules, " ", " "+prefix))
			matched, err := model.Match(renamed(model, own, names...))
			expect.Success(t, err)
			expect.Equal(t, fmt.Sprint(names), model.Plan().Flatten(matched), model.Plan().Flatten(own))
		}
	}
}

func TestStateDictsThatAreAmbiguousOrDoNotFitAreRefused(t *testing.T) {
	model := mustBuild(t, sameShapes)
	own := model.Normal(1, 1)
	for modules, message := range map[string]string{
		"c n first second third head": "could both be fc1.weight",
		"5 6 0 1 2 3":                 "but comes before",
		"0 1 2 4 3 5":                 `"4.bias" is missing`,
	} {
		_, err := model.Match(renamed(model, own, strings.Fields(modules)...))
		expect.Error(t, err, message)
	}
	numbered := renamed(model, own, "0", "1", "2", "3", "4", "5")
	_, err := mustBuild(t, "conv:2:3,norm:2,pool:13,fc:9").Match(numbered)
	expect.Error(t, err, "fc1.weight is missing", "[9 8]")
	numbered["6.weight"] = own["fc4.weight"]
	_, err = model.Match(numbered)
	expect.Error(t, err, `"6.weight" is not part`)
}
