package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// rawSplit is a training or test set as its files have it.
type rawSplit struct {
	form        form
	files       []string
	origin      string // the files as one phrase, for messages
	pixels      pixels
	labels      []string
	dims        []int // of one image
	fortran     bool
	channelAxis channelAxis
	advice      shapeAdvice
	columns     []string // the names of a table's pixels, if it has a header
	schema      Schema
	batches     []batch  // of CIFAR's forms
	notes       []string // on the files that were left out
}

// read reads the files of one split, and any that say where its channels are.
func (r Reading) read(files, axisFiles []member) (split *rawSplit, err error) {
	switch form := files[0].form; {
	case form.isArrays():
		split, err = r.readArrays(files)
	case form == csvForm:
		split, err = r.readCSV(files)
	case form == parquetForm || form == picturesForm:
		split, err = r.readPictures(files)
	default:
		split, err = readBatches(files)
	}
	if err != nil {
		return nil, err
	}
	if r.LabelColumn != "" && files[0].form != csvForm && files[0].form != parquetForm && r.TestData == "" {
		return nil, fmt.Errorf("--label-column is for tables, not %v; drop it", files[0].form)
	}
	split.form, split.pixels.asIs = files[0].form, r.AsIs
	split.files, split.origin = namesOf(files), listed(namesOf(files))
	for _, file := range axisFiles {
		split.channelAxis, err = statedChannelAxis(file)
	}
	return split, err
}

// readMembers reads a set whose files are all there.
func (r Reading) readMembers(members []member) (*Source, error) {
	train, err := r.read(withRole(members, trainRole), withPart(members, axisPart))
	if err != nil {
		return nil, err
	}
	test, err := r.read(withRole(members, testRole), withPart(members, axisPart))
	if err != nil {
		return nil, err
	}
	return r.assemble(train, test)
}

// assemble makes a set of two splits. They are the same one if the test set is a part of it.
func (r Reading) assemble(rawTrain, rawTest *rawSplit) (*Source, error) {
	source, layouts, err := r.describe(rawTrain, rawTest)
	if err != nil {
		return nil, err
	}
	train, test, err := r.divide(source, rawTrain, rawTest, layouts)
	if err != nil {
		return nil, err
	}
	if err := r.numberClasses(source, train, test); err != nil {
		return nil, fmt.Errorf("%s: %w", train.origin, err)
	}
	if r.TestShare > 0 {
		if err := source.drawTestShare(r.TestShare); err != nil {
			return nil, err
		}
	}
	if r.TestCount > 0 {
		if difference := source.describeTestSetBias(); difference != "" {
			source.Notes = append(source.Notes, difference)
		}
	}
	if r.Repeats == "" {
		source.countRepeats(rawTrain.origin, rawTest.origin)
	}
	source.fingerprint()
	return source, source.checkClasses()
}

// describe settles the scale and the layout of each split, and returns a source without examples.
func (r Reading) describe(train, test *rawSplit) (_ *Source, both [2]layout, err error) {
	size := len(train.pixels.bytes) + len(test.pixels.bytes) + len(train.pixels.reals) + len(test.pixels.reals)
	if r.AsIs || train.pixels.reals != nil || test.pixels.reals != nil {
		size *= 4
	}
	if train != test {
		size *= 2
	}
	if err := checkMemory(size); err != nil { // for converting the values, and for moving or choosing examples
		return nil, both, fmt.Errorf("%s has %w", train.origin, err)
	}
	var batches string
	scale, err := r.unifyScale(train, test)
	if err == nil && train.batches != nil && !r.isOneFile() {
		batches, err = describeBatches(train.batches, test.batches)
	}
	if err != nil {
		return nil, both, err
	}
	both[0], both[1], err = r.layouts(train, test)
	if err := cmp.Or(err, checkSameColumns(train, test)); err != nil {
		return nil, both, err
	}
	source := &Source{Shape: both[0].Shape, AsIs: r.AsIs, IsVector: train.isVector(both[0].Shape), schema: train.schema}
	if r.isSecondTry && !source.IsVector && rescaleAsPixels(train, test) {
		source.AsIs, scale = false, "real pixels from 0 to 255, kept as float32"
	}
	source.IsVector = source.IsVector || source.AsIs && len(train.dims) == 1
	remarks := []string{train.form.String(), batches, both[0].remark, scale}
	source.Format = strings.Join(slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }), ", ")
	source.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(train.files, test.files))))
	source.Notes = slices.Compact(slices.Concat(train.notes, test.notes))
	if strings.HasPrefix(plainBase(train.files[0]), "emnist") {
		source.Notes = append(source.Notes, "EMNIST stores its images transposed, and they are read as they are stored")
	}
	return source, both, nil
}

// divide drops any copies, and then gives the two splits. With none or a share, which comes later, test is nil.
func (r Reading) divide(
	source *Source, rawTrain, rawTest *rawSplit, both [2]layout,
) (train, test *namedSplit, err error) {
	train = rawTrain.arranged(both[0])
	parts := []*namedSplit{train}
	if !r.isOneFile() {
		if test = rawTest.arranged(both[1]); train.sameImages(test.Split) {
			return nil, nil, identicalSplitsError(train.origin, test.origin)
		}
		parts = []*namedSplit{test, train} // the test set stays whole
	}
	if r.Repeats == DropRepeats {
		if source.Repeats.Dropped, err = dropRepeats(parts...); err != nil {
			return nil, nil, err
		}
	}
	if r.TestCount > 0 {
		if err := checkNotSorted(train.names); err != nil && !r.Lenient {
			return nil, nil, fmt.Errorf("%s: %w", train.origin, err)
		}
		if test, err = train.cutLast(int(r.TestCount)); err != nil {
			return nil, nil, err
		}
	}
	source.Train = train.Split
	source.recognise()
	return train, test, nil
}

// layouts finds the layout of each split. A flat CSV file takes its shape from the other split, if that has one.
func (r Reading) layouts(train, test *rawSplit) (trainLayout, testLayout layout, err error) {
	for _, pair := range [][2]*rawSplit{{train, test}, {test, train}} {
		flat, shaped := pair[0], pair[1]
		if flat.advice == csvAdvice && len(flat.dims) == 1 && product(shaped.dims) == float64(flat.dims[0]) {
			flat.dims, flat.channelAxis = shaped.dims, shaped.channelAxis
		}
	}
	if !r.Lenient && len(train.dims) == 1 && train.hasOwnNames() && slices.Equal(train.dims, test.dims) &&
		!test.fortran {
		row := planes(Shape{Channels: 1, Height: 1, Width: train.dims[0]})
		return row, row, nil
	}
	trainLayout, trainErr := train.layout()
	testLayout, testErr := test.layout()
	if trainErr == nil && testErr != nil && slices.Equal(train.dims, test.dims) && !train.fortran && !test.fortran {
		testLayout, testErr = trainLayout, nil // only a known set's training images tell its layout
	}
	if err = cmp.Or(trainErr, testErr); err == nil && trainLayout.Shape != testLayout.Shape {
		err = fmt.Errorf("the training images of %s are %v but the test images of %s are %v; use files of one set",
			train.origin, trainLayout.Shape, test.origin, testLayout.Shape)
	}
	return trainLayout, testLayout, err
}

func (s *rawSplit) arranged(l layout) *namedSplit {
	count := len(s.labels)
	classes := make([]int32, count) // filled in once they are numbered
	if s.pixels.reals != nil {
		return &namedSplit{newSplit(arrange(s.pixels.reals, count, l), classes, l.Shape), s.labels, s.origin}
	}
	return &namedSplit{newSplit(arrange(s.pixels.bytes, count, l), classes, l.Shape), s.labels, s.origin}
}

func identicalSplitsError(train, test string) error {
	return fmt.Errorf("the training images of %s and the test images of %s are identical, "+
		"so no gap could be measured; supply the real test files", train, test)
}

// readIdenticalCopies reads files that stand for the same thing, such as one gzipped and one not.
func readIdenticalCopies[T any](
	files []member, read func(member) (T, error), equal func(a, b T) bool,
) (first T, err error) {
	for i, file := range files {
		next, err := read(file)
		switch {
		case err != nil:
			return first, fmt.Errorf("%s: %w", file.Name, err)
		case i == 0:
			first = next
		case !equal(first, next):
			return first, fmt.Errorf("%s and %s hold different %s; keep one set in a folder",
				files[0].Name, file.Name, file.slot)
		}
	}
	return first, nil
}
