package layerlist

import (
	"fmt"

	"genbound/internal/ops"
)

// Describe writes a model as a list that expands to the same nodes, with the same names for its parameters.
func Describe(g *ops.Graph) (list List, err error) {
	readers := g.Readers()
	itemOf := make([]int, len(readers)) // the number of the item that gives each value
	for i, node := range g.Nodes {
		input := node.Inputs[0]
		activation, isActivation := node.Op.(ops.Activation)
		if isActivation && input == i && i > 0 && readers[i] == 1 && list[len(list)-1].awaitsActivation() {
			list[len(list)-1].fields["act"], itemOf[i+1] = activation.String(), len(list)
			continue
		}
		it, err := describeNode(node)
		if err != nil {
			return nil, err
		}
		if it.refersBack() {
			other := node.Inputs[1]
			if it.kind == "add" && itemOf[other] == len(list) { // the branch that the last item gave needs no "from"
				input, other = other, input
			}
			it.fields = fieldsOf("item", itemOf[other])
		}
		if itemOf[input] != len(list) {
			list = append(list, Item{kind: "from", fields: fieldsOf("item", itemOf[input])})
		}
		list = append(list, it)
		itemOf[i+1] = len(list)
	}
	if last := len(list) - 1; last >= 0 && list[last].kind == "fc" && list[last].awaitsActivation() {
		list[last].kind = "out"
	} else {
		list = append(list, Item{kind: "end"})
	}
	return list, checkLength(len(list))
}

func (it Item) awaitsActivation() bool { return it.takes("act") && it.get("act") == noActivation }

func describeNode(node ops.Node) (Item, error) {
	for kind, rule := range spellings {
		if rule.describe == nil || rule.describe(node.Op) == nil {
			continue
		}
		it := Item{kind: kind, fields: rule.describe(node.Op)}
		if it.takes("act") {
			it.fields["act"] = noActivation
		}
		if node.Params != nil {
			it.fields["name"] = nameField(node.ParamNames())
		}
		return it, nil
	}
	return Item{}, fmt.Errorf("a layer list has no spelling for %s (%v)", node.Name, node.Op)
}
