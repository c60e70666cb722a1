package dataset

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// knownSet is a public set with published normalisation constants.
type knownSet struct {
	name    string
	leading string // SHA-256 of the pixels of its first leadingImages training images
	Normalization
}

const leadingImages = 3000

var (
	mnistShape = Shape{Channels: 1, Height: 28, Width: 28}
	cifarShape = Shape{Channels: 3, Height: 32, Width: 32}

	mnistConstants = Normalization{[]float64{0.1307}, []float64{0.3081}}
)

var classNames = map[string][]string{
	"fashion-mnist": {
		"T-shirt/top", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot",
	},
	"cifar10": {"airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"},
}

var knownSets = []knownSet{
	{"mnist", "91c2bc2aae0716a3449df39638a595cafa60789f13a087cf9446ed8935f28dc1", mnistConstants},
	{"fashion-mnist", "3bbcd710c35b580a44d480a6769c75a674d77ed30db75c69438666facc24f185",
		Normalization{[]float64{0.2860}, []float64{0.3530}}},
	{"cifar10", "7d042d495da386040dcce2f4f3cb1c049cd4abc8229be105cadd7149551a4e91",
		Normalization{[]float64{0.4914, 0.4822, 0.4465}, []float64{0.2470, 0.2435, 0.2616}}},
}

// knownSetOf recognises a set by its training images, since MNIST and its look-alikes share names and shapes.
func knownSetOf(pixels []uint8, shape Shape) *knownSet {
	if len(pixels) < leadingImages*shape.Size() {
		return nil
	}
	digest := sha256.Sum256(pixels[:leadingImages*shape.Size()])
	for _, set := range knownSets {
		if set.leading == hex.EncodeToString(digest[:]) && len(set.Mean) == shape.Channels {
			return &set
		}
	}
	return nil
}

// ClassName is what a known set calls a class, or its label in the files where that is not its number.
func (s *Source) ClassName(class int) string {
	switch number, isText := asNumber(s.Labels[class]); {
	case isText == 0 && number >= 0 && number < len(classNames[s.Name]) && s.Classes <= len(classNames[s.Name]):
		return classNames[s.Name][number]
	case isText == 0 && number == class:
		return ""
	}
	return fmt.Sprintf("%.40q", s.Labels[class])
}
