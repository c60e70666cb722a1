package fetch

import (
	"fmt"
	"strings"
)

// Set is a data set that can be downloaded.
type Set struct {
	name    string
	mirrors []string
	files   []file
}

// file is a download whose content is pinned.
type file struct {
	name     string
	editions editions
}

// editions gives the SHA-256 for each size that a file may have.
type editions map[int64]string

var sets = []Set{
	{
		"mnist",
		[]string{"https://ossci-datasets.s3.amazonaws.com/mnist/",
			"https://storage.googleapis.com/cvdf-datasets/mnist/"},
		[]file{
			{"train-images-idx3-ubyte.gz",
				editions{9912422: "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"}},
			{"train-labels-idx1-ubyte.gz",
				editions{28881: "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"}},
			{"t10k-images-idx3-ubyte.gz",
				editions{1648877: "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"}},
			{"t10k-labels-idx1-ubyte.gz",
				editions{4542: "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"}},
		},
	},
	{
		"fashion-mnist",
		[]string{"https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
			"http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"},
		[]file{ // first as Zalando publishes it, then as Debian's dataset-fashion-mnist has gzipped it again
			{"train-images-idx3-ubyte.gz", editions{
				26421880: "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
				26421856: "b0564c3eedabfbf835052cff8503ea422014ce006caf5b757f851416ee8300c7",
			}},
			{"train-labels-idx1-ubyte.gz", editions{
				29515: "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
				29491: "0ae29f65d86684f32d1b9c85147786c547b9c6aebcaf235f0400a0cce308b056",
			}},
			{"t10k-images-idx3-ubyte.gz", editions{
				4422102: "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
				4422079: "cc1d090a38ace84dfa1aa66e3ada7c336ef481a96936906477e6dd344da56eaa",
			}},
			{"t10k-labels-idx1-ubyte.gz", editions{
				5148: "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
				5125: "8d3605d196f4be44669e46906da9733c8131fef761fdbfec72c424d5222f1a05",
			}},
		},
	},
	{
		"cifar10",
		[]string{"https://www.cs.toronto.edu/~kriz/"},
		[]file{{"cifar-10-binary.tar.gz",
			editions{170052171: "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"}}},
	},
}

// Names lists the sets.
func Names() (names []string) {
	for _, set := range sets {
		names = append(names, set.name)
	}
	return names
}

// Lookup finds a set by its name.
func Lookup(name string) (Set, error) {
	for _, set := range sets {
		if set.name == name {
			return set, nil
		}
	}
	return Set{}, fmt.Errorf("there is no set %q to fetch; choose from %s", name, strings.Join(Names(), ", "))
}
