package dataset

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"genbound/internal/dataset/disk"
	"genbound/internal/expect"
)

type refusal struct {
	file    string
	content []byte // nil removes the file
	message string
}

func wantRefusals(t *testing.T, base folder, refusals []refusal) {
	t.Helper()
	for _, r := range refusals {
		_, err := base.with(folder{r.file: r.content}).load(t)
		if expect.Error(t, err, r.message, "; "); r.content != nil { // advice follows the semicolon
			expect.Error(t, err, filepath.Base(r.file))
		}
	}
}

func TestWhatArrivesInPlaceOfAnyFile(t *testing.T) {
	for file, base := range map[string]folder{
		trainImages: idxFolder(), testBatch: cifarFolder(), "x_test.npy": arrayFolder(), "test.csv": tables(csvRows),
		"cifar-10-batches-py/data_batch_2": unpacked(t, "cifar/python2-protocol2.tar.gz"),
		"mnist.npz":                        {}, "cifar-10-binary.tar.gz": {}, "train-00000-of-00001.parquet": {},
	} {
		wantRefusals(t, base, []refusal{
			{file, []byte{}, "is empty"},
			{file, []byte("\n<!DOCTYPE html>"), "is an HTML"},
			{file, zipped([]byte("<?xml version")), "is an HTML or XML"},
			{file, []byte("version https://git-lfs.github.com/spec/v1"), "is a Git LFS pointer"},
			{file, []byte("\x89HDF\r\n"), "is an HDF5 file"},
		})
	}
}

func TestBadIDXIsNamed(t *testing.T) {
	good := idxFolder()
	badChecksum := zipped(good[trainImages])
	badChecksum[len(badChecksum)-6]++
	wantRefusals(t, good, []refusal{
		{testLabels, nil, "test labels are missing"},
		{trainImages, good[trainImages][:20], "read 4 of its 12 values"},
		{trainImages, append(slices.Clone(good[trainImages]), 0), "goes on past"},
		{trainImages, zipped(good[trainImages])[:25], "cut off"},
		{trainImages, badChecksum, "checksum"},
		{trainImages, idx(nil, 0, 2, 3), "empty array"},
		{trainImages, good[trainLabels], "not images × rows × columns"},
		{trainLabels, good[trainImages], "not one label an image"},
		{trainLabels, good[testLabels], "2 images but"},
		{testImages, idx(make([]byte, 6), 1, 3, 2), "are 1×3×2"},
		{"emnist-" + testLabels, idx([]byte{1}, 1), "different test labels"},
	})
	_, err := good.with(folder{testImages: good[trainImages], testLabels: good[trainLabels]}).load(t)
	expect.Error(t, err, trainImages, testImages, "identical")
	_, err = good.with(folder{trainLabels: idx([]byte{0, 0}, 2), testLabels: idx([]byte{0}, 1)}).load(t)
	expect.Error(t, err, `every label of the training set is "0"`)
	letters := make([]byte, 26)
	for i := range letters {
		letters[i] = byte(i + 1)
	}
	_, err = folder{
		trainImages: idx(make([]byte, 26*784), 26, 28, 28), trainLabels: idx(letters, 26),
		testImages: idx(make([]byte, 784), 1, 28, 28), testLabels: idx([]byte{1}, 1),
	}.load(t)
	expect.Error(t, err, "EMNIST letters", "--classes 1..26")
}

func TestBadArraysAreNamed(t *testing.T) {
	nan := float32(math.NaN())
	wantRefusals(t, arrayFolder(), []refusal{
		{"y_test.npy", nil, "test labels are missing"},
		{"x_train.npy", npy("<f4", []float32{0, 0.2, nan, 1}, 2, 1, 2),
			"image 1 has the pixel NaN, which is not finite"},
		{"x_train.npy", npy("<f2", []uint16{0, 0x7c00, 0, 0}, 2, 1, 2), "image 0 has the pixel +Inf"},
		{"x_train.npy", npy("<u2", []uint16{0, 9, 4000, 0}, 2, 1, 2), "the value 4000"},
		{"x_train.npy", npy("|i1", []int8{0, 9, -3, 0}, 2, 1, 2), "the value -3"},
		{"x_train.npy", npy("<f4", []float32{0, 0.5, 17, 1}, 2, 1, 2), "the value 17"},
		{"x_train.npy", npy("|u1", []uint8{0, 9, 200, 0}, 2, 1, 2), "scale both alike"},
		{"x_train.npy", npy("<c8", make([]complex64, 4), 2, 1, 2), `"<c8"`},
		{"x_train.npy", npy("<f4", make([]float32, 54), 2, 3, 3, 3), "data_format="},
		{"x_train.npy", npy("<f4", make([]float32, 96), 2, 48), "reshape the array to (examples, 3, 4, 4)"},
		{"x_train.npy", npy("<f4", make([]float32, 3), 2, 1, 2), "read 3 of its 4 values"},
		{"x_train.npy", []byte("\x93NUMPY\x01\x00\x02\x00{}"), `its header is "{}"`},
		{"x_train.npy", []byte("\x93NUMPY\x04\x00"), "version 4"},
		{"y_train.npy", npy("<i8", []int64{1, 1 << 32}, 2), "the label 4294967296"},
		{"y_train.npy", npy("<f4", []float32{0.5, 1}, 2), "the label 0.5"},
		{"y_train.npy", npy("<f4", []float32{nan, 1}, 2), "the label NaN"},
		{"y_train.npy", npy("<f4", []float32{1, 0, 0.9, 0.1}, 2, 2), "example 1 has 2 values that are not a single 1"},
		{"y_train.npy", npy("<f4", []float32{1, 1, 0, 1}, 2, 2), "example 0 has 2 values"},
		{"y_train.npy", npy("<f4", []float32{1, 0, 0, 0}, 2, 2), "example 1 has 2 values"},
		{"y_train.npy", npy("<i8", []int64{0, 1, 1}, 3), "has 2 images but y_train.npy has 3 labels"},
	})
	_, err := arrayFolder().with(folder{"y_test.npy": npy("<i8", []int64{99999}, 1)}).read()
	expect.Error(t, err, "the label 99999 is out of range")
	for file, message := range map[string]string{
		"objects.npz": `"|O"`, "standardised.npz": "--normalize none", "unnamed.npz": "a set has the arrays x_train",
	} {
		_, err := Load(filepath.Join("testdata", "refused", file))
		expect.Error(t, err, file, message)
	}
}

// pickled is a batch as Python 2 writes it, but for the memo.
func pickled(labels []byte, images int, pixels []byte) []byte {
	file := []byte("\x80\x02}(U\x06labels](")
	for _, label := range labels {
		file = append(file, 'K', label)
	}
	file = append(file,
		"eU\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01J"...)
	file = binary.LittleEndian.AppendUint32(file, uint32(images))
	file = append(file,
		"M\x00\x0c\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R"+
			"(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89T"...)
	return slices.Concat(binary.LittleEndian.AppendUint32(file, uint32(len(pixels))), pixels, []byte("tbu."))
}

func TestBadBatchesAreNamed(t *testing.T) {
	wantRefusals(t, cifarFolder(), []refusal{
		{testBatch, nil, "unpack the whole archive"},
		{testBatch, cifarRecordOf(0)[:3000], "3073-byte records"},
		{testBatch, append([]byte{0}, cifarRecordOf(50)...), "is of CIFAR-100"},
		{testBatch, slices.Concat(cifarRecordOf(0), cifarRecordOf(10)),
			"example 1 has the label 10, which is out of range"},
		{testBatch, slices.Concat(cifarRecordOf(200), cifarRecordOf(0)),
			"example 0 has the label 200, which is out of range"},
		{testBatch, cifarRecordOf(9), "identical"},
		{testBatch, slices.Concat(cifarRecordOf(1), cifarRecordOf(2), cifarRecordOf(9)), "identical"},
	})
	const file = "cifar-10-batches-py/test_batch"
	pickles, image := unpacked(t, "cifar/python2-protocol2.tar.gz"), make([]byte, disk.CIFARPixels)
	wantRefusals(t, pickles, []refusal{
		{file, pickles[file][:5000], "cut off"},
		{file, pickled([]byte{10}, 1, image), "the label 10, which is out of range"},
		{file, pickled([]byte{1, 2}, 1, image), "1 images but 2 labels"},
		{file, pickled([]byte{1, 2}, 2, image), "promises an array of [2 3072] but has 3072 bytes"},
		{file, pickles["cifar-10-batches-py/batches.meta"], `it has no "data"`},
		{file, []byte("\x80\x02]."), "not a dictionary"},
		{file, []byte("\x80\x02ccollections\nOrderedDict\n)R."), `"collections.OrderedDict", which is never run`},
	})
}

func TestBadArchivesAreNamed(t *testing.T) {
	npz, archive := arrayFolder().zip(zip.Store), zipped(cifarFolder().tar())
	badChecksum := slices.Clone(archive)
	badChecksum[len(archive)-6]++
	wantRefusals(t, folder{}, []refusal{
		{"set.npz", npz[:len(npz)/2], "cut off"},
		{"set.npz", bytes.Replace(npz, []byte("\xcd\xcc\x4c\x3e"), []byte("\xcd\xcc\xcc\x3e"), 1), "checksum"},
		{"set.tar.gz", archive[:len(archive)/2], "cut off"},
		{"set.tar.gz", badChecksum, "checksum"},
		{"set.tar", cifarFolder().tar()[:5000], "cut off"},
		{"set.zip", folder{"set.npz": npz}.zip(zip.Store), "an archive within an archive"},
		{"set.xlsx", folder{"xl/workbook.xml": {1}}.zip(zip.Store), "two CSV files"},
		{"notes.txt", []byte("to do"), "no data set"},
	})
}

func allocatedSoFar() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func TestFalsePromisesCostNoMemory(t *testing.T) {
	// Enough that cannot be compressed for a gigabyte to be within gzip's reach.
	ballast := randomBytes(1 << 20)
	tarPromising := func(size int64) []byte {
		var file bytes.Buffer
		expect.Success(t, tar.NewWriter(&file).WriteHeader(&tar.Header{Name: testBatch, Size: size}))
		return zipped(slices.Concat(file.Bytes(), ballast, ballast))
	}
	lyingZip := folder{"x_train.npy": npy("|u1", ballast[:1<<16], 1<<20, 32, 32)}.
		with(arrayFolder().with(folder{"x_train.npy": nil})).zip(zip.Deflate)
	entry := bytes.LastIndex(lyingZip, []byte("x_train.npy")) - 46
	binary.LittleEndian.PutUint32(lyingZip[entry+24:], 1<<31) // the directory's uncompressed size
	pickles := unpacked(t, "cifar/python2-protocol2.tar.gz")
	for _, c := range []struct {
		files   folder
		message string
	}{
		{idxFolder().with(folder{trainImages: idx(nil, 1<<20, 32, 32)}), "more than the file can hold"},
		{idxFolder().with(folder{trainImages: zipped(idx(nil, 1<<31, 1<<31, 1<<31))}), "more than the file can hold"},
		{idxFolder().with(folder{trainImages: zipped(idx(ballast, 1e6, 32, 32))}),
			"read 1048576 of its 1024000000 values"},
		{arrayFolder().with(folder{"x_train.npy": npy("<f8", nil, 1<<40, 1<<40)}), "more than the file can hold"},
		{arrayFolder().with(folder{"y_train.npy": npy("<i8", nil, 1<<30)}), "more than the file can hold"},
		{arrayFolder().with(folder{"x_train.npy": []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff")}),
			"a header of 4294967295 bytes"},
		{folder{"set.npz": lyingZip}, "more than the file can hold"},
		{pickles.with(folder{"cifar-10-batches-py/test_batch": []byte("\x80\x04\x8e\x00\x00\x00\x00\x01\x00\x00\x00")}),
			"more than the file can hold"},
		{folder{"set.tar.gz": tarPromising(1 << 40)}, "more than the file can hold"},
		{folder{"set.tar.gz": tarPromising(1 << 29)}, "cut off"},
		{folder{"set.tar.gz": tarPromising(3 << 29)}, "expands past the limit of 1024 MiB"},
	} {
		root := c.files.write(t)
		before := allocatedSoFar()
		_, err := Load(root)
		expect.Error(t, err, c.message)
		if allocated := allocatedSoFar() - before; allocated > 24<<20 {
			t.Errorf("%d MiB were allocated before %q", allocated>>20, err)
		}
	}
}

func TestAnArrayPastTheLimitIsRefusedByItsHeader(t *testing.T) {
	root := idxFolder().with(folder{trainImages: nil}).write(t)
	path := filepath.Join(root, trainImages)
	expect.Success(t, os.WriteFile(path, idx(nil, 17<<20, 32, 32), 0o644))
	expect.Success(t, os.Truncate(path, 17<<30+16)) // a hole, which takes no room
	_, err := Load(root)
	expect.Error(t, err, trainImages, "past the limit of 16 GiB")
}
