package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"genbound/internal/dataset/disk"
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
	batches     []batch  // of CIFAR's forms
	notes       []string
	isPictures  bool // it was decoded from their files
	// If it has only their sketches: the shape of the pictures, and how to get them.
	full  Shape
	again rereading

	frames  []*frame  // of a table with named columns, until they are settled
	cells   *rawCells // if that has categories or gaps
	schema  Schema
	account account

	classOrder  []string          // the classes, if the files list them
	classPlaces map[string]int    // in classOrder
	spellings   map[string]string // of the labels that are written with leading zeros
}

// read reads the files of one split, and any that say where its channels are.
func (r Reading) read(files, axisFiles []member) (split *rawSplit, err error) {
	switch form := files[0].form; {
	case form.isArrays():
		split, err = r.readArrays(files)
	case form == csvForm:
		split, err = r.readCSV(files)
	case form == parquetForm:
		split, err = r.readParquet(files)
	case form == picturesForm:
		split, err = r.readPictureFolders(files)
	default:
		split, err = readBatches(files)
	}
	if err != nil {
		return nil, err
	}
	if err := r.checkFlagsFit(files[0].form); err != nil {
		return nil, err
	}
	if split.full != (Shape{}) {
		split.again = func(visit func([]disk.Picture) error) error {
			r.visit = &visit
			_, err := r.read(files, axisFiles)
			return err
		}
	}
	split.form, split.pixels.asIs = files[0].form, r.AsIs
	split.files, split.origin = namesOf(files), listed(namesOf(files))
	for _, file := range axisFiles {
		split.channelAxis, err = statedChannelAxis(file)
	}
	return split, cmp.Or(err, r.markUnlabelled(split))
}

// checkFlagsFit refuses the flags for tables if there is none.
func (r Reading) checkFlagsFit(f form) error {
	flags := [][2]string{
		{"label-column", r.LabelColumn}, {"drop-column", r.DropColumn}, {"decimal-mark", r.DecimalMark},
	}
	for _, flag := range flags {
		if flag[1] != "" && f != csvForm && f != parquetForm && r.TestData == "" && r.inputsOf == nil {
			return fmt.Errorf("--%s is for tables, not %v; drop it", flag[0], f)
		}
	}
	return nil
}

// readMembers reads a set whose files are all there.
func (r Reading) readMembers(c candidate) (*Source, error) {
	train, err := r.read(withRole(c.members, trainRole), withPart(c.members, axisPart))
	if err != nil {
		return nil, err
	}
	test, err := r.readTest(c, train)
	if err != nil {
		return nil, err
	}
	r.hasNoTest = test == nil
	return r.assemble(train, cmp.Or(test, train))
}

// assemble makes a set of two splits. They are the same one if the test set is a part of it, or there is none.
func (r Reading) assemble(rawTrain, rawTest *rawSplit) (*Source, error) {
	if shareClassNames(rawTrain, rawTest); !r.Lenient && rawTrain.classOrder == nil {
		unifyLabels(rawTrain, rawTest)
	}
	r, err := r.settleFrames(rawTrain, rawTest)
	if err == nil {
		err = r.matchPictures(rawTrain, rawTest)
	}
	if err != nil {
		return nil, err
	}
	source, layouts, err := r.describe(rawTrain, rawTest)
	if err != nil {
		return nil, err
	}
	train, test, err := r.divide(source, rawTrain, rawTest, layouts)
	if err != nil {
		return nil, err
	}
	r.noteSketches(source, rawTrain, rawTest)
	if err := r.numberClasses(source, rawTrain, train, test); err != nil {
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
	err = source.checkClasses()
	source.respell(rawTrain)
	return source, err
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
	scale, white, err := r.unifyScale(train, test)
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
	source := &Source{Shape: both[0].Shape, AsIs: r.AsIs, IsVector: train.isVector(both[0].Shape), form: train.form}
	source.IsVector = source.IsVector || !r.Lenient && train.isNamedRow()
	if r.isSecondTry && !source.IsVector && rescaleAsPixels(train, test) {
		source.AsIs, white, scale = false, 255, "real pixels from 0 to 255, kept as float32"
	}
	source.IsVector = source.IsVector || source.AsIs && len(train.dims) == 1
	source.schema, source.cells = r.schemaOf(train, source.IsVector, white), train.cells
	source.account = train.account.with(test.account, train == test)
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
	if train, err = r.examplesOf(source, rawTrain, both[0]); err != nil {
		return nil, nil, err
	}
	parts := []*namedSplit{train}
	if !r.isOneFile() {
		if test, err = r.examplesOf(source, rawTest, both[1]); err != nil {
			return nil, nil, err
		}
		if train.sameImages(test.Split) {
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
	source.Train, source.Shape = train.Split, train.shape()
	source.recognise()
	return train, test, nil
}

// examplesOf gives those of a split that have a label, in the form that they keep.
func (r Reading) examplesOf(source *Source, raw *rawSplit, l layout) (split *namedSplit, err error) {
	if split = raw.arranged(l); !r.Lenient {
		source.leaveOutUnlabelled(split, raw.account.gapMarks)
	}
	isVector := source.IsVector && !raw.isPictures
	if r.Sketch && !isVector && !r.AsIs && int64(l.Positions()) < r.Resize*r.Resize {
		return split, nil
	}
	if split.Split, err = r.resizeSplit(split.Split, isVector); err != nil {
		return nil, fmt.Errorf("%s: %w", raw.origin, err)
	}
	return split, nil
}

// layouts finds the layout of each split. A flat CSV file takes its shape from the other split, if that has one.
func (r Reading) layouts(train, test *rawSplit) (trainLayout, testLayout layout, err error) {
	for _, pair := range [][2]*rawSplit{{train, test}, {test, train}} {
		flat, shaped := pair[0], pair[1]
		if flat.advice == csvAdvice && len(flat.dims) == 1 && product(shaped.dims) == float64(flat.dims[0]) {
			flat.dims, flat.channelAxis = shaped.dims, shaped.channelAxis
		}
	}
	if !r.Lenient && train.isNamedRow() && slices.Equal(train.dims, test.dims) && !test.fortran {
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
