package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"genbound/internal/dataset/disk"
	"genbound/internal/dataset/pickle"
)

const (
	fromPickle = `load the pickle with pickle.load(file, encoding="latin1"), through gzip.open if need be, and ` +
		disk.SaveAsNPZ

	cifar10Classes  = 10
	cifar100Classes = 100
)

// batch is one file of CIFAR-10 or CIFAR-100. Its images stay in the file's content until the
// batches are joined, so that they are copied once.
type batch struct {
	name    string
	images  [][]uint8
	labels  []string
	classes int
}

func (b batch) sameImages(other batch) bool {
	return slices.EqualFunc(b.images, other.images, bytes.Equal)
}

// readBatches joins a split's batches in the order of their names.
func readBatches(files []member) (*rawSplit, error) {
	split := &rawSplit{dims: []int{3, 32, 32}, channelAxis: channelsFirst, pixels: pixels{integer: true}}
	for _, copies := range groupBy(files, member.batchName) {
		next, err := readIdenticalCopies(copies, readBatch, func(a, b batch) bool {
			return a.sameImages(b) && slices.Equal(a.labels, b.labels)
		})
		if err != nil {
			return nil, err
		}
		if !copies[0].usual && slices.ContainsFunc(split.batches, next.sameImages) { // such as "train (1).bin"
			continue
		}
		next.name = copies[0].Name
		split.batches, split.labels = append(split.batches, next), append(split.labels, next.labels...)
		if int64(len(split.labels))*disk.CIFARPixels > disk.MemoryLimit() {
			return nil, disk.TooLarge("with " + next.name + " the set")
		}
	}
	split.pixels.bytes = make([]uint8, 0, len(split.labels)*disk.CIFARPixels)
	for _, b := range split.batches {
		for _, image := range b.images {
			split.pixels.bytes = append(split.pixels.bytes, image...)
		}
	}
	return split, nil
}

// describeBatches checks that the batches belong together, and names their set and number.
func describeBatches(train, test []batch) (string, error) {
	for _, a := range train {
		for _, b := range test {
			switch {
			case a.classes != b.classes:
				return "", fmt.Errorf("%s is of CIFAR-%d but %s is of CIFAR-%d; keep each set in its own folder",
					a.name, a.classes, b.name, b.classes)
			case a.sameImages(b):
				return "", identicalSplitsError(a.name, b.name)
			}
		}
	}
	switch {
	case train[0].classes == cifar100Classes:
		return "CIFAR-100 with its fine labels", nil
	case len(train) == 1:
		return "CIFAR-10 layout, 1 training batch", nil
	}
	return fmt.Sprintf("CIFAR-10 layout, %d training batches", len(train)), nil
}

func readBatch(file member) (batch, error) {
	// Records have no signature, so a damaged batch is known only by its name.
	mayBeRecords := file.Kind == disk.Binary || len(file.Head) > 0 && file.Head[0] < cifar10Classes
	if file.Kind != disk.Pickle && (file.form != recordsForm || file.Kind != disk.Records && !mayBeRecords) {
		return batch{}, file.Unusable("a CIFAR batch", disk.FetchAgain)
	}
	content, err := file.ReadAll()
	switch {
	case err != nil:
		return batch{}, err
	case file.Kind == disk.Pickle:
		return parsePickledBatch(content)
	}
	fitsTen, fitsHundred := len(content)%disk.CIFAR10Record == 0, len(content)%disk.CIFAR100Record == 0
	var b batch
	err = fmt.Errorf("%d bytes are not a whole number of CIFAR-10's %d-byte records or CIFAR-100's of %d",
		len(content), disk.CIFAR10Record, disk.CIFAR100Record)
	if fitsTen {
		b, err = parseRecords(content, disk.CIFAR10Record, cifar10Classes)
	}
	if fitsHundred && err != nil {
		b, err = parseRecords(content, disk.CIFAR100Record, cifar100Classes)
	}
	if err != nil {
		return b, disk.Damaged(err)
	}
	return b, nil
}

// parseRecords takes the last label of each record, which for CIFAR-100 is the fine one.
func parseRecords(content []byte, size, classes int) (batch, error) {
	b := batch{classes: classes}
	for record := range slices.Chunk(content, size) {
		image := record[size-disk.CIFARPixels:]
		if err := b.add(image, float64(record[size-disk.CIFARPixels-1])); err != nil {
			return b, err
		}
	}
	return b, nil
}

func (b *batch) add(image []uint8, value float64) error {
	label, err := labelOf(value)
	if err != nil || value < 0 || value >= float64(b.classes) {
		return fmt.Errorf("example %d has the label %v, which is out of range: CIFAR-%d's go from 0 to %d",
			len(b.labels), value, b.classes, b.classes-1)
	}
	b.images, b.labels = append(b.images, image), append(b.labels, label)
	return nil
}

func parsePickledBatch(content []byte) (batch, error) {
	const advice = "only CIFAR's pickled batches are read; " + fromPickle
	dict, err := pickle.Parse(content)
	if errors.Is(err, pickle.ErrForeign) {
		return batch{}, fmt.Errorf("%w; %s", err, advice)
	} else if err != nil {
		return batch{}, disk.Damaged(err)
	}
	b, labelsKey := batch{classes: cifar10Classes}, "labels"
	if dict.Has("fine_labels") {
		b.classes, labelsKey = cifar100Classes, "fine_labels"
	}
	data, dataType, dataErr := pickledArray(dict, "data")
	labels, labelsType, labelsErr := pickledArray(dict, labelsKey)
	switch err := cmp.Or(dataErr, labelsErr); {
	case err != nil:
		return b, fmt.Errorf("%w; %s", err, advice)
	case !dataType.isByte() || labelsType.isText() || len(data.Shape) != 2 || data.Shape[0] == 0 ||
		data.Shape[1] != disk.CIFARPixels:
		return b, fmt.Errorf("its data is an array of %v of type %s, not rows of %d bytes; %s",
			data.Shape, data.Type, disk.CIFARPixels, advice)
	case len(labels.Data) != data.Shape[0]*labelsType.size:
		return b, fmt.Errorf("it has %d images but %d labels; download it again",
			data.Shape[0], len(labels.Data)/labelsType.size)
	}
	if count := data.Shape[0]; data.Fortran {
		data.Data = arrange(data.Data, count, planes(cifarShape).flatInFortranOrder(count))
	}
	for i, label := range labelsType.decode(nil, labels.Data) {
		if err := b.add(data.Data[i*disk.CIFARPixels:][:disk.CIFARPixels], label); err != nil {
			return b, fmt.Errorf("%w; %s", err, advice)
		}
	}
	return b, nil
}

func pickledArray(dict *pickle.Dict, key string) (array pickle.Array, dtype numberType, err error) {
	if !dict.Has(key) {
		return array, dtype, fmt.Errorf("it has no %q", key)
	}
	if array, err = dict.Array(key); err == nil {
		dtype, err = parseNumberType(array.Type)
	}
	if err == nil && product(array.Shape)*float64(dtype.size) != float64(len(array.Data)) {
		err = fmt.Errorf("its %q promises an array of %v but has %d bytes", key, array.Shape, len(array.Data))
	}
	return array, dtype, err
}
