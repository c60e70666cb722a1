package dataset

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"genbound/internal/dataset/disk"
	"genbound/internal/expect"
)

// folder is some files by their paths.
type folder map[string][]byte

func (f folder) write(tb testing.TB) string {
	tb.Helper()
	root := tb.TempDir()
	for name, content := range f {
		path := filepath.Join(root, name)
		expect.Success(tb, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.Success(tb, os.WriteFile(path, content, 0o444))
	}
	return root
}

func (f folder) load(t *testing.T) (*Source, error) {
	t.Helper()
	return Load(f.write(t))
}

// read loads the files without the disk, for tests of many cases.
func (f folder) read() (*Source, error) {
	files := f.files()
	return Reading{}.readOnlySet(Reading{}.candidatesAmong(files), files, false)
}

func (f folder) files() (files []*disk.File) {
	for _, name := range f.names() {
		files = append(files, disk.InMemory(name, f[name]))
	}
	return files
}

func (f folder) names() []string { return slices.Sorted(maps.Keys(f)) }

// with adds or replaces files, and removes those that are nil.
func (f folder) with(others ...folder) folder {
	merged := maps.Clone(f)
	for _, other := range others {
		maps.Copy(merged, other)
	}
	maps.DeleteFunc(merged, func(_ string, content []byte) bool { return content == nil })
	return merged
}

func (f folder) renamed(rename func(string) string) folder {
	renamed := folder{}
	for name, content := range f {
		renamed[rename(name)] = content
	}
	return renamed
}

func (f folder) under(prefix string) folder {
	return f.renamed(func(name string) string { return prefix + name })
}

func (f folder) zip(method uint16) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, name := range f.names() {
		member, _ := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		_, _ = member.Write(f[name])
	}
	_ = archive.Close()
	return file.Bytes()
}

func (f folder) tar() []byte {
	var file bytes.Buffer
	archive := tar.NewWriter(&file)
	for _, name := range f.names() {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(f[name]))})
		_, _ = archive.Write(f[name])
	}
	_ = archive.Close()
	return file.Bytes()
}

func fixture(tb testing.TB, name string) []byte {
	tb.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	expect.Success(tb, err)
	return content
}

// unpacked has the files of a fixture's tar archive.
func unpacked(tb testing.TB, name string) folder {
	tb.Helper()
	stream, err := gzip.NewReader(bytes.NewReader(fixture(tb, name)))
	expect.Success(tb, err)
	files, archive := folder{}, tar.NewReader(stream)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		if header.Typeflag == tar.TypeReg {
			files[header.Name], _ = io.ReadAll(archive)
		}
	}
	return files
}

// npy writes little-endian values, or only a header for nil.
func npy(dtype string, values any, dims ...int) []byte {
	shape := strings.ReplaceAll(strings.Trim(fmt.Sprint(dims), "[]"), " ", ", ")
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s,), }\n", dtype, shape)
	file := append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header...)
	if values != nil {
		file, _ = binary.Append(file, binary.LittleEndian, values)
	}
	return file
}

// arrayFolder has two training images and one test image of 1×2.
func arrayFolder() folder {
	return folder{
		"x_train.npy": npy("<f4", []float32{0, 0.2, 0.4, 1}, 2, 1, 2), "y_train.npy": npy("<i8", []int64{0, 1}, 2),
		"x_test.npy": npy("<f4", []float32{0.6, 0.8}, 1, 1, 2), "y_test.npy": npy("<i8", []int64{1}, 1),
	}
}

func csvOf(labels []int32, pixels []uint8) (text []byte) {
	for i, label := range labels {
		text = strconv.AppendInt(text, int64(label), 10)
		for _, pixel := range pixels[i*len(pixels)/len(labels):][:len(pixels)/len(labels)] {
			text = strconv.AppendInt(append(text, ','), int64(pixel), 10)
		}
		text = append(text, '\n')
	}
	return text
}

const (
	trainImages = "train-images-idx3-ubyte"
	trainLabels = "train-labels-idx1-ubyte"
	testImages  = "t10k-images-idx3-ubyte"
	testLabels  = "t10k-labels-idx1-ubyte"
	testBatch   = "test_batch.bin"
)

func idx(values []byte, dims ...uint32) []byte {
	file, _ := binary.Append([]byte{0, 0, 8, byte(len(dims))}, binary.BigEndian, dims)
	return append(file, values...)
}

func zipped(content []byte) []byte {
	var file bytes.Buffer
	writer := gzip.NewWriter(&file)
	_, _ = writer.Write(content)
	_ = writer.Close()
	return file.Bytes()
}

func idxFolder() folder {
	return folder{
		trainImages: idx([]byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 2, 2, 3), trainLabels: idx([]byte{0, 2}, 2),
		testImages: idx([]byte{21, 22, 23, 24, 25, 26}, 1, 2, 3), testLabels: idx([]byte{4}, 1),
	}
}

// cifarRecordOf has planes of label, label + 10 and label + 20, and a first pixel of 255.
func cifarRecordOf(label byte) []byte {
	record := slices.Concat([]byte{label}, bytes.Repeat([]byte{label}, 1024), bytes.Repeat([]byte{label + 10}, 1024),
		bytes.Repeat([]byte{label + 20}, 1024))
	record[1] = 255
	return record
}

func cifarFolder() folder {
	return folder{"data_batch_1.bin": slices.Concat(cifarRecordOf(1), cifarRecordOf(2)),
		"data_batch_2.bin": cifarRecordOf(9), testBatch: cifarRecordOf(4)}
}
