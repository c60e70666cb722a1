package dataset

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// madeUp follows testdata/README.md.
func madeUp(first, count int, shape Shape) (pixels []uint8, labels []int32) {
	for i := first; i < first+count; i++ {
		labels = append(labels, int32(2*i+1)%3)
		for at := range shape.Size() {
			pixels = append(pixels,
				uint8(53*i+101*(at/shape.Positions())+17*(at/shape.Width%shape.Height)+5*(at%shape.Width)+1))
		}
	}
	return pixels, labels
}

func wantSplit(t *testing.T, got Split, shape Shape, pixels []uint8, labels []int32) {
	t.Helper()
	expect.Equal(t, "shape", got.shape(), shape)
	expect.Equal(t, "pixels", got.Images.Uint8s(), pixels)
	expect.Equal(t, "labels", got.Labels, labels)
}

func TestEveryFormThatPythonWrote(t *testing.T) {
	for family, set := range map[string]struct {
		train int
		shape Shape
	}{"grey": {6, Shape{Channels: 1, Height: 5, Width: 5}}, "colour": {6, Shape{Channels: 3, Height: 4, Width: 6}},
		"cifar": {4, cifarShape}} {
		forms, err := os.ReadDir(filepath.Join("testdata", family))
		expect.Success(t, err)
		fingerprints := map[string]bool{}
		for _, form := range forms {
			t.Run(family+"/"+form.Name(), func(t *testing.T) {
				source, err := Load(filepath.Join("testdata", family, form.Name()))
				expect.Success(t, err)
				pixels, labels := madeUp(0, set.train, set.shape)
				wantSplit(t, source.Train, set.shape, pixels, labels)
				pixels, labels = madeUp(set.train, set.train/2, set.shape)
				wantSplit(t, source.Test, set.shape, pixels, labels)
				fingerprints[source.Fingerprint] = true
			})
		}
		expect.Equal(t, family+": fingerprints", len(fingerprints), 1)
	}
}

func TestAnyShapeAndNumberOfClasses(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		shape := Shape{Channels: 1 + source.IntN(6), Height: 1 + source.IntN(9), Width: 2 + source.IntN(9)}
		classes, last := 2+source.IntN(1000), source.IntN(2) == 0
		dims, axis := []int{shape.Channels, shape.Height, shape.Width}, "channels_first"
		if last {
			dims, axis = []int{shape.Height, shape.Width, shape.Channels}, "channels_last"
		}
		pixels, labels := madeUp(0, 5, shape)
		labels[2] = int32(classes - 1)
		stored := slices.Clone(pixels)
		for at := 0; last && at < len(pixels); at++ {
			image, within := at-at%shape.Size(), at%shape.Size()
			stored[image+within%shape.Positions()*shape.Channels+within/shape.Positions()] = pixels[at]
		}
		cut, title := 3*shape.Size(), fmt.Appendf(nil, "shape %dx%dx%d %s\n", dims[0], dims[1], dims[2], axis)
		var fingerprints []string
		for _, files := range []folder{
			{"train.csv": append(title, csvOf(labels[:3], stored[:cut])...),
				"test.csv": csvOf(labels[3:], stored[cut:])},
			{"own.npz": folder{
				"x_train.npy":     npy("|u1", stored[:cut], slices.Insert(dims, 0, 3)...),
				"y_train.npy":     npy("<i4", labels[:3], 3),
				"x_test.npy":      npy("|u1", stored[cut:], slices.Insert(dims, 0, 2)...),
				"y_test.npy":      npy("<i4", labels[3:], 2),
				"data_format.npy": npy("|S14", []byte(axis), 1),
			}.zip(zip.Store)},
		} {
			got, err := files.read()
			expect.Success(t, err)
			wantSplit(t, got.Train, shape, pixels[:cut], labels[:3])
			wantSplit(t, got.Test, shape, pixels[cut:], labels[3:])
			prepared, err := got.Prepare(Options{N: 3})
			expect.Success(t, err)
			expect.Equal(t, "classes and a prepared label", []int{got.Classes, int(prepared.Train.Labels[2])},
				[]int{max(classes, 3), classes - 1})
			fingerprints = append(fingerprints, got.Fingerprint)
		}
		expect.Equal(t, "fingerprint", fingerprints[0], fingerprints[1])
	}
}

func TestFingerprintsTellSetsApart(t *testing.T) {
	seen := map[string]bool{}
	changes := []folder{
		{},
		{"y_test.npy": npy("<i8", []int64{0}, 1)},
		{"y_test.npy": npy("<i8", []int64{256}, 1)},
		{"y_test.npy": npy("<i8", []int64{512}, 1)},
		{"x_test.npy": npy("<f4", []float32{0.6, 0.8001}, 1, 1, 2)},
		{"x_test.npy": npy("<f4", []float32{0.6, 0.8002}, 1, 1, 2)},
	}
	for _, change := range changes {
		source, err := arrayFolder().with(change).read()
		expect.Success(t, err)
		seen[source.Fingerprint] = true
	}
	expect.Equal(t, "fingerprints", len(seen), len(changes))
}

func TestWhereTheChannelsAre(t *testing.T) {
	for dims, want := range map[[3]int]channelAxis{
		{3, 32, 32}: channelsFirst, {32, 32, 3}: channelsLast, {1, 20, 30}: channelsFirst, {20, 30, 4}: channelsLast,
		{13, 64, 64}: channelsFirst, {64, 64, 13}: channelsLast, {3, 4, 4}: channelsFirst, {4, 4, 3}: channelsLast,
		{3, 3, 3}: unstated, {3, 3, 103}: unstated, {1, 100, 3}: unstated, {6, 10, 13}: unstated, {4, 6, 3}: unstated,
	} {
		expect.Equal(t, fmt.Sprint(dims), likelyChannelAxis(dims[:]), want)
	}
}

func TestFractionsThatAreNoBytesAreKeptAsTheyAre(t *testing.T) {
	source, err := arrayFolder().with(folder{"x_test.npy": npy("<f8", []float64{0.5, 0.123}, 1, 1, 2)}).read()
	expect.Success(t, err)
	expect.Contains(t, source.Format, "float32")
	unit, err := source.Prepare(Options{N: 2})
	expect.Success(t, err)
	expect.Equal(t, "pixels", slices.Concat(unit.Train.Images.Float32s(), unit.Test.Images.Float32s()),
		[]float32{0, 0.2, 0.4, 1, 0.5, 0.123})
	standard, err := source.Prepare(Options{N: 2, Standard: true})
	expect.Success(t, err)
	expect.Near(t, "a standardised pixel", float64(standard.Test.Images.Float32s()[0]), (0.5-0.4)/0.37416574, 1e-6)
	expect.Equal(t, "largest", source.Test.Channels()[0].Max, 0.5)
}

// The one other pixel comes among zeros and ones, among 255ths, or after whole chunks of them.
func TestOneOtherPixelAmong255ths(t *testing.T) {
	const count = 3 * 4096
	for _, at := range []int{0, 7, 5000, 8192, count - 1} {
		values, levels := make([]float32, count), make([]uint8, count)
		for i := range values {
			if levels[i] = uint8(i); i < 4500 {
				levels[i] = uint8(i % 2 * 255)
			}
			values[i] = float32(levels[i]) / 255
		}
		read := func(other float32) (*Source, error) {
			values[at] = other
			return arrayFolder().with(folder{
				"x_train.npy": npy("<f4", values, 2, 1, count/2),
				"x_test.npy":  npy("<f4", append(make([]float32, count/2-1), 1), 1, 1, count/2),
			}).read()
		}
		for _, near := range []float32{0.2, 0.2000005} {
			source, err := read(near)
			expect.Success(t, err)
			levels[at] = 51
			expect.Equal(t, "bytes", slices.Concat(source.Train.Images.Uint8s(),
				source.Test.Images.Uint8s()[count/2-1:]), append(levels, 255))
		}
		source, err := read(0.123)
		expect.Success(t, err)
		expect.Equal(t, "reals",
			slices.Concat(source.Train.Images.Float32s(), source.Test.Images.Float32s()[count/2-1:]), append(values, 1))
		_, err = read(1.2)
		expect.Error(t, err, fmt.Sprintf("image %d has the value 1.2", at/(count/2)))
	}
}

func TestZerosAndOnesAreBlackAndWhite(t *testing.T) {
	for _, dtype := range []string{"|b1", "|u1", "|i1"} {
		source, err := arrayFolder().with(folder{
			"x_train.npy": npy(dtype, []uint8{0, 1, 1, 1}, 2, 1, 2), "x_test.npy": npy(dtype, []uint8{0, 0}, 1, 1, 2),
		}).read()
		expect.Success(t, err)
		expect.Equal(t, dtype, source.Train.Images.Uint8s(), []uint8{0, 255, 255, 255})
		expect.Contains(t, source.Format, "0 and 1 taken as black and white")
	}
}

func TestCIFAR100InBinaryHasItsFineLabels(t *testing.T) {
	record := func(coarse, fine byte) []byte { return append([]byte{coarse}, cifarRecordOf(fine)...) }
	train := slices.Concat(record(19, 99), record(3, 40))
	source, err := folder{"train.bin": train, "train (1).bin": train, "test.bin": record(12, 7)}.load(t)
	expect.Success(t, err)
	wantSplit(t, source.Train, cifarShape, slices.Concat(cifarRecordOf(99)[1:], cifarRecordOf(40)[1:]), []int32{99, 40})
	expect.Contains(t, source.Format, "CIFAR-100")
}

func TestOneToFiveBatchesAreCounted(t *testing.T) {
	files := folder{testBatch: cifarRecordOf(0)}
	for count := range byte(5) {
		files[fmt.Sprintf("data_batch_%d.bin", count+1)] = slices.Concat(cifarRecordOf(count+1), cifarRecordOf(9))
		source, err := files.load(t)
		expect.Success(t, err)
		expect.Contains(t, source.Format, fmt.Sprint(count+1, " training batch"))
		expect.Equal(t, "labels", source.Train.Labels, []int32{1, 9, 2, 9, 3, 9, 4, 9, 5, 9}[:2*count+2])
	}
}

func TestARecordMayStartLikeAnotherFormat(t *testing.T) {
	for _, start := range []string{"\x00\x00\x08\x03", "\x09<html>" + strings.Repeat(" ", 3066)} {
		record := cifarRecordOf(4)
		copy(record, start)
		source, err := cifarFolder().with(folder{testBatch: record}).read()
		expect.Success(t, err)
		expect.Equal(t, "the image", bytes.Equal(source.Test.Images.Uint8s(), record[1:]), true)
	}
}

func TestNotes(t *testing.T) {
	source, err := idxFolder().under("emnist-digits-").read()
	expect.Success(t, err)
	expect.Contains(t, strings.Join(source.Notes, "\n"), "no training example has 3 of the 5 classes, class 1 first",
		"transposed")
}
