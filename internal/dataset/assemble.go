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
	origin      string // the same in a phrase
	pixels      pixels
	labels      []string
	dims        []int // of one image
	fortran     bool
	channelAxis channelAxis
	advice      shapeAdvice
	columns     []string // the names of a table's pixels, if it has a header
	batches     []batch  // of CIFAR's forms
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
	split.form, split.files, split.origin, split.pixels.asIs = files[0].form, namesOf(files), listed(namesOf(files)), r.AsIs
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

func (r Reading) assemble(train, test *rawSplit) (*Source, error) {
	var batches string
	scale, err := r.settleScale(train, test)
	if err == nil && train.batches != nil && r.TestCount == 0 {
		batches, err = describeBatches(train.batches, test.batches)
	}
	if err != nil {
		return nil, err
	}
	trainLayout, testLayout, err := layouts(train, test)
	if err := cmp.Or(err, checkSameColumns(train, test)); err != nil {
		return nil, err
	}
	source := &Source{Train: train.arranged(trainLayout), Test: test.arranged(testLayout), Shape: trainLayout.Shape}
	if source.Train.sameImages(source.Test) {
		return nil, identical(train.origin, test.origin)
	}
	remarks := []string{train.form.String(), batches, trainLayout.remark, scale}
	source.Format = strings.Join(slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }), ", ")
	source.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(train.files, test.files))))
	if strings.HasPrefix(plainBase(train.files[0]), "emnist") {
		source.Notes = append(source.Notes, "EMNIST stores its images transposed, and they are read as they are stored")
	}
	source.recognise()
	if err := r.number(source, train.labels, test.labels); err != nil {
		return nil, fmt.Errorf("%s: %w", train.origin, err)
	}
	if r.TestCount > 0 && slices.Min(source.Test.Labels) == slices.Max(source.Test.Labels) {
		source.Notes = append(source.Notes, "the examples that --test-count takes are all of one class; shuffle the rows")
	}
	source.fingerprint()
	return source, source.checkClasses()
}

// layouts lets one split say what the flat rows of the other hold.
func layouts(train, test *rawSplit) (trainLayout, testLayout layout, err error) {
	for _, pair := range [][2]*rawSplit{{train, test}, {test, train}} {
		if flat, shaped := pair[0], pair[1]; flat.advice == csvAdvice && len(flat.dims) == 1 && product(shaped.dims) == float64(flat.dims[0]) {
			flat.dims, flat.channelAxis = shaped.dims, shaped.channelAxis
		}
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

func (s *rawSplit) arranged(l layout) Split {
	if s.pixels.reals != nil {
		return newSplit(arrange(s.pixels.reals, len(s.labels), l), make([]int32, len(s.labels)), l.Shape)
	}
	return newSplit(arrange(s.pixels.bytes, len(s.labels), l), make([]int32, len(s.labels)), l.Shape)
}

func identical(train, test string) error {
	return fmt.Errorf("the training images of %s and the test images of %s are identical, so no gap could be measured; supply the real test files", train, test)
}

// agreeingCopies reads files that stand for the same thing, such as one gzipped and one not.
func agreeingCopies[T any](files []member, read func(member) (T, error), equal func(a, b T) bool) (first T, err error) {
	for i, file := range files {
		next, err := read(file)
		switch {
		case err != nil:
			return first, fmt.Errorf("%s: %w", file.Name, err)
		case i == 0:
			first = next
		case !equal(first, next):
			return first, fmt.Errorf("%s and %s hold different %s; keep one set in a folder", files[0].Name, file.Name, file.slot)
		}
	}
	return first, nil
}
