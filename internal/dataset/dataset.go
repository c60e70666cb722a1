// Package dataset reads labelled images and tables from disk and prepares them for a run.
//
// [Load] lists the files of a location, groups them into candidates by form, folder and name, and
// reads the one set among them. Each form gives raw splits, whose scale and layout are then settled.
package dataset

import (
	"bytes"
	"slices"

	"gorgonia.org/tensor"
)

// Split is a training or test set as it is on disk.
type Split struct {
	// Images is [examples, channels, height, width]. It is uint8, unless the pixels are fractions that
	// no byte stands for: then it is float32, from 0 to 1 unless [Reading.AsIs] kept other values.
	Images *tensor.Dense
	Labels []int32
	places []int // of the examples in their file, where some were left out or moved
}

// place is where an example is in its file, counted from 0.
func (s Split) place(example int) int {
	if s.places == nil {
		return example
	}
	return s.places[example]
}

func newSplit[T uint8 | float32](pixels []T, labels []int32, shape Shape) Split {
	images := tensor.New(tensor.WithShape(len(labels), shape.Channels, shape.Height, shape.Width),
		tensor.WithBacking(pixels))
	return Split{Images: images, Labels: labels}
}

func (s Split) shape() Shape {
	dims := s.Images.Shape()
	return Shape{Channels: dims[1], Height: dims[2], Width: dims[3]}
}

func (s Split) isReal() bool { return s.Images != nil && s.Images.Dtype() == tensor.Float32 }

func (s Split) sameImages(other Split) bool {
	if s.isReal() {
		return slices.Equal(s.Images.Float32s(), other.Images.Float32s())
	}
	return bytes.Equal(s.Images.Uint8s(), other.Images.Uint8s())
}

// Source is a data set as it is on disk. Nothing changes it once it is loaded.
type Source struct {
	Location     string   // an absolute path, or Sample
	TestLocation string   // the same for [Reading.TestData]
	Format       string   // a phrase on how it is stored, and how that was understood
	Files        []string // those that were read, relative to the location's folder
	Name         string   // of a known set, or empty
	Train, Test  Split    // with [Reading.TestOptional], Test may have no examples and nil Images
	Shape        Shape
	Classes      int
	Labels       []string // each class's label in the files
	// Fingerprint is the SHA-256 of the sizes, pixels and labels, whatever files held them.
	Fingerprint string
	// IsVector says that an example is a row of values, whatever its Shape, and no picture.
	IsVector bool
	AsIs     bool // the values are those of the files, not pixels from 0 to 1
	Repeats  Repeats
	// Unlabelled counts the examples that were left out since they have no label.
	Unlabelled int
	// Notes are on what is allowed, but may not be meant.
	Notes []string

	form      form
	schema    Schema
	account   account
	sketching sketching

	cells          *rawCells // nil unless a table has categories or gaps
	raw            *Source   // see [Source.Raw]; nil unless this one is encoded
	setAside       int       // the examples that gave the encoding
	isForComparing bool      // [Source.Raw] gave it

	hasStatedClasses bool // by [Reading.Classes]
	published        *Normalization
	present          []int32 // the classes that have an example
	unchecked        bool    // see [Reading.Unchecked]
	isShared         bool    // see [Source.Drawn]
}

// IsKnown reports whether the set has published constants of normalisation.
func (s *Source) IsKnown() bool { return s.published != nil }

// recognise names a known set.
func (s *Source) recognise() {
	if !s.Train.isReal() {
		if set := knownSetOf(s.Train.Images.Uint8s(), s.Shape); set != nil {
			s.Name, s.published = set.name, &set.Normalization
		}
	}
}
