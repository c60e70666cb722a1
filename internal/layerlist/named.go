package layerlist

import "fmt"

var namedModels = map[string]string{
	"mlp":           "fc:512,fc:512,fc:512,out",
	"cnn":           cnn,
	"alexnet":       "conv:64:5,pool:3,conv:192:5,pool:3,fc:384,fc:192,out",
	"alexnet-zhang": "conv:64:5:pad=2,pool:3:stride=2:pad=1,conv:192:5:pad=2,pool:3:stride=2:pad=1,fc:384,fc:192,out",
	"margin-mlp":    "fc:512:bias=false,fc:512:bias=false,fc:512:bias=false,out:bias=false",
	"margin-cnn":    "conv:32:5:pad=2,pool:2,conv:64:3:pad=1:bias=false,pool:2,fc:1024:bias=false,out:bias=false",
	"resnet20":      resnet20(),
}

// cnn is made to be certified. It has few weights, and its mean pools and its norm damp the noise in them.
const cnn = "conv:8:3:bias=false,avgpool:2,conv:16:3:bias=false,avgpool:3:stride=2,layernorm:affine=false:act=none," +
	"out:bias=false"

// resnet20 is He et al.'s network for CIFAR-10, with GroupNorm in place of BatchNorm.
func resnet20() string {
	conv := func(filters, stride int) string {
		return fmt.Sprintf("conv:%d:3:stride=%d:pad=1:bias=false:act=none,norm:4", filters, stride)
	}
	list := conv(16, 1)
	for block, stride := range []int{1, 1, 1, 2, 1, 1, 2, 1, 1} {
		filters := 16 << (block / 3)
		list += fmt.Sprintf(",res(%s,%s:act=none)", conv(filters, stride), conv(filters, 1))
	}
	return list + ",avgpool:all,out"
}
