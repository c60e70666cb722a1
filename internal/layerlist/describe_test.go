package layerlist

import (
	"testing"

	"genbound/internal/expect"
	"genbound/internal/ops"
)

func expand(t *testing.T, text string) *ops.Graph {
	t.Helper()
	list, err := Parse(text, true)
	expect.Success(t, err)
	graph, err := list.Expand(ops.Image(2, 8, 8), 3)
	expect.Success(t, err)
	return graph
}

func TestADescribedModelExpandsToTheSameNodes(t *testing.T) {
	for _, text := range []string{
		"mlp", "alexnet-zhang", "margin-cnn", "act:tanh,out",
		"conv:4:3:stride=2:act=gelu:name=a%2Cb/c,norm:2:eps=0.1:bias=false,norm:1:affine=false,act:tanh",
		"avgpool:2:pad=1:count-pad=false,pool:3:stride=1,conv:3:1:act=none,avgpool:all,end",
		"conv:2:1:act=none,act:relu,from:1,conv:2:1,add:2",
	} {
		graph := expand(t, text)
		list, err := Describe(graph)
		expect.Success(t, err)
		expect.Equal(t, list.String(), expand(t, list.String()), graph)
		expect.Equal(t, list.Explicit(), expand(t, list.Explicit()), graph)
	}
}

// Stored runs have a digest of this text.
func TestTheExplicitListNeverChanges(t *testing.T) {
	list, err := Describe(expand(t, "conv:4:3:bias=false:act=none:name=c,norm:2:eps=0.001:name=s/t,pool:2,"+
		"norm:1:affine=false:act=none,avgpool:2:pad=1:count-pad=false,avgpool:all,fc:5:name=f,out:name=o"))
	expect.Success(t, err)
	expect.Equal(t, "the list", list.Explicit(), "conv:4:3:stride=1:pad=0:act=none:name=c:bias=false,"+
		"norm:2:eps=0.001:act=relu:name=s/t,pool:2:stride=2:pad=0,norm:1:act=none:affine=false,"+
		"avgpool:2:stride=2:pad=1:count-pad=false,avgpool:all,fc:5:act=relu:name=f,out:name=o")
}
