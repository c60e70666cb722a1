package dataset

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"genbound/internal/dataset/disk"
	"genbound/internal/expect"
)

func fullSize(tb testing.TB, name string) *Source {
	tb.Helper()
	root := os.Getenv("GENBOUND_TEST_DATA")
	if root == "" {
		tb.Skip("GENBOUND_TEST_DATA is not set")
	}
	source, err := Load(filepath.Join(root, name))
	expect.Success(tb, err)
	return source
}

func channelsLastOf(s Split) []uint8 {
	shape, planar := s.shape(), s.Images.Uint8s()
	pixels := make([]uint8, 0, len(planar))
	for image := range slices.Chunk(planar, shape.Size()) {
		for position := range shape.Positions() {
			for channel := range shape.Channels {
				pixels = append(pixels, image[channel*shape.Positions()+position])
			}
		}
	}
	return pixels
}

func asCSV(train, test Split, pixels func(Split) []uint8) folder {
	return folder{"train.csv": csvOf(train.Labels, pixels(train)), "test.csv": csvOf(test.Labels, pixels(test))}
}

func asKerasArrays(train, test Split) folder {
	arrays := folder{}
	for name, split := range map[string]Split{"train": train, "test": test} {
		count, shape := len(split.Labels), split.shape()
		arrays["x_"+name+".npy"] = npy("|u1", channelsLastOf(split), count, shape.Height, shape.Width, shape.Channels)
		arrays["y_"+name+".npy"] = npy("<i4", split.Labels, count, 1)
	}
	return arrays
}

func TestRealSetsAreRecognisedInOtherForms(t *testing.T) {
	mnist, cifar := fullSize(t, "mnist"), fullSize(t, "cifar10-sample")
	expect.Equal(t, "MNIST's fingerprint", mnist.Fingerprint,
		"739ad38b4edf92105d76f939a7c1b42514e1341526c930bdf91ce4d4f0f5096b")
	expect.Equal(t, "CIFAR-10's first pixels", cifar.Train.Images.Uint8s()[:5], []uint8{59, 43, 50, 68, 98})
	expect.Equal(t, "its first label", cifar.ClassName(int(cifar.Train.Labels[0])), "frog")
	for _, c := range []struct {
		want  *Source
		files folder
	}{
		{mnist, folder{"mnist.npz": asKerasArrays(mnist.Train, mnist.Test).zip(zip.Store)}},
		{cifar, asKerasArrays(cifar.Train, cifar.Test)},
		{cifar, asCSV(cifar.Train, cifar.Test, channelsLastOf)},
		{cifar, asCSV(cifar.Train, cifar.Test, func(s Split) []uint8 { return s.Images.Uint8s() })},
	} {
		got, err := c.files.read()
		expect.Success(t, err)
		expect.Equal(t, got.Format, []string{got.Name, got.Fingerprint}, []string{c.want.Name, c.want.Fingerprint})
	}
}

// loadVariable makes the test binary load one set, and print its peak memory.
const loadVariable = "GENBOUND_TEST_LOAD"

func TestMain(m *testing.M) {
	path := os.Getenv(loadVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	if _, err := Load(path); err != nil {
		log.Fatal(err)
	}
	status, _ := os.ReadFile("/proc/self/status")
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	fmt.Print(strings.Fields(peak)[0])
}

// benchmarkLoad loads in a process of its own, so that the peak memory is that of the load alone.
func benchmarkLoad(b *testing.B, name string, location func() string) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		path, peak := location(), 0.0
		for b.Loop() {
			loader := exec.CommandContext(b.Context(), os.Args[0])
			loader.Env, loader.Stderr = append(os.Environ(), loadVariable+"="+path), os.Stderr
			printed, err := loader.Output()
			expect.Success(b, err)
			kibibytes, err := strconv.ParseFloat(string(printed), 64)
			expect.Success(b, err)
			peak = max(peak, kibibytes/1024)
		}
		b.ReportMetric(peak, "peak-MiB")
	})
}

func benchmarkForm(b *testing.B, name string, files func() folder) {
	b.Helper()
	benchmarkLoad(b, name, func() string { return files().write(b) })
}

func BenchmarkLoadMNIST(b *testing.B) {
	mnist := fullSize(b, "mnist")
	benchmarkLoad(b, "idx.gz", func() string { return mnist.Location })
	benchmarkForm(b, "npz", func() folder {
		return folder{"mnist.npz": asKerasArrays(mnist.Train, mnist.Test).zip(zip.Deflate)}
	})
	benchmarkForm(b, "csv", func() folder { return asCSV(mnist.Train, mnist.Test, channelsLastOf) })
}

// cifarSized has 60,000 images whose pixels wander, so that gzip shrinks them about as little as photographs.
func cifarSized() (pixels []uint8, labels []uint8) {
	pixels, labels = randomBytes(60000*disk.CIFARPixels), randomBytes(60000)
	for i := 1; i < len(pixels); i++ {
		pixels[i] = pixels[i-1] + pixels[i]%9 - 4
	}
	for i := range labels {
		labels[i] %= 10
	}
	return pixels, labels
}

func BenchmarkLoadCIFARSized(b *testing.B) {
	pixels, labels := cifarSized()
	batches := func(ending string, write func(labels, pixels []byte) []byte) folder {
		files := folder{}
		for i := range 6 {
			name := fmt.Sprintf("data_batch_%d", i+1)
			if i == 5 {
				name = "test_batch"
			}
			files["cifar/"+name+ending] = write(labels[i*10000:][:10000],
				pixels[i*10000*disk.CIFARPixels:][:10000*disk.CIFARPixels])
		}
		return files
	}
	records := batches(".bin", func(labels, pixels []byte) (file []byte) {
		for i, label := range labels {
			file = append(append(file, label), pixels[i*disk.CIFARPixels:][:disk.CIFARPixels]...)
		}
		return file
	})
	pickles := batches("", func(labels, pixels []byte) []byte { return pickled(labels, len(labels), pixels) })
	arrays := func(method uint16) folder {
		source, err := records.read()
		expect.Success(b, err)
		return folder{"cifar.npz": asKerasArrays(source.Train, source.Test).zip(method)}
	}
	benchmarkForm(b, "binary", func() folder { return records })
	pictures := sync.OnceValue(func() [][]byte { return encoded(pixels, cifarShape) })
	classes := make([]int32, len(labels))
	for i, label := range labels {
		classes[i] = int32(label)
	}
	benchmarkForm(b, "parquet", func() folder {
		options := []parquet.WriterOption{parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1000)}
		return folder{
			"train.parquet": asParquet(pictures()[:50000], classes[:50000], options...),
			"test.parquet":  asParquet(pictures()[50000:], classes[50000:], options...),
		}
	})
	benchmarkForm(b, "pictures", func() folder {
		return asFolders(pictures()[:50000], classes[:50000]).under("train/").
			with(asFolders(pictures()[50000:], classes[50000:]).under("test/"))
	})
	benchmarkForm(b, "pickle", func() folder { return pickles })
	benchmarkForm(b, "binary.tar.gz", func() folder { return folder{"cifar.tar.gz": zipped(records.tar())} })
	benchmarkForm(b, "pickle.tar.gz", func() folder { return folder{"cifar.tar.gz": zipped(pickles.tar())} })
	benchmarkForm(b, "npz", func() folder { return arrays(zip.Store) })
	fractions := func(scale func(pixel float32) float32) folder {
		files := folder{}
		for name, span := range map[string][2]int{"train": {0, 50000}, "test": {50000, 60000}} {
			file := npy("<f4", nil, span[1]-span[0], 32, 32, 3)
			for _, pixel := range pixels[span[0]*disk.CIFARPixels : span[1]*disk.CIFARPixels] {
				file = binary.LittleEndian.AppendUint32(file, math.Float32bits(scale(float32(pixel))))
			}
			files["x_"+name+".npy"] = file
			files["y_"+name+".npy"] = npy("|u1", labels[span[0]:span[1]], span[1]-span[0])
		}
		return folder{"cifar.npz": files.zip(zip.Store)}
	}
	benchmarkForm(b, "float32.npz", func() folder {
		return fractions(func(pixel float32) float32 { return pixel / 255 })
	})
	benchmarkForm(b, "rounded.npz", func() folder {
		return fractions(func(pixel float32) float32 { return pixel * (1.0 / 255) })
	})
	benchmarkForm(b, "reals.npz", func() folder {
		return fractions(func(pixel float32) float32 { return pixel / 256 })
	})
	benchmarkForm(b, "compressed.npz", func() folder { return arrays(zip.Deflate) })
}
