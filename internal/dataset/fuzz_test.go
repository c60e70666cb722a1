package dataset

import (
	"archive/zip"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

const mutationsPerSeed = 150

func randomBytes(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

// mutated changes a file in one place, mostly near its ends, where the structure is.
func mutated(source *rand.Rand, content []byte) []byte {
	at := source.IntN(len(content))
	if near := source.IntN(min(len(content), 300)); source.IntN(4) > 0 {
		at = []int{near, len(content) - 1 - near}[source.IntN(2)]
	}
	changed := slices.Clone(content)
	switch source.IntN(5) {
	case 0:
		return changed[:at]
	case 1:
		return slices.Delete(changed, at, at+1)
	case 2:
		return slices.Insert(changed, at, content[source.IntN(len(content))])
	case 3:
		changed[at] = 0xff
	default:
		changed[at] ^= 1 << source.IntN(8)
	}
	return changed
}

// fuzzFile puts changed seeds in place of one file of a set. Each must be refused or give a set that a
// run can use, and then check sees it. A plain `go test` runs the seeded changes.
func fuzzFile(f *testing.F, base folder, name string, seeds [][]byte, check func(*testing.T, []byte, *Source)) {
	f.Helper()
	source := rand.New(rand.NewPCG(1, 2))
	for _, seed := range seeds {
		_, err := base.with(folder{name: seed}).read()
		expect.Success(f, err)
		for range mutationsPerSeed {
			f.Add(mutated(source, seed))
		}
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		got, err := base.with(folder{name: content}).read()
		if err != nil {
			expect.Error(t, err, "; ") // which advice follows
			return
		}
		prepared, err := got.Prepare(Options{N: len(got.Train.Labels)})
		expect.Success(t, err)
		for _, pixel := range slices.Concat(prepared.Train.Images.Float32s(), prepared.Test.Images.Float32s()) {
			if inRange := pixel >= -2*pixelTolerance && pixel <= 1+2*pixelTolerance; !inRange {
				t.Fatalf("a pixel is %v", pixel)
			}
		}
		labels := slices.Concat(prepared.Train.Labels, prepared.Test.Labels)
		if slices.Min(labels) < 0 || int(slices.Max(labels)) != got.Classes-1 {
			t.Fatalf("the labels %v are not of %d classes", labels, got.Classes)
		}
		check(t, content, got)
	})
}

// imagesAreInTheFile holds for a form that stores planes of bytes, unless the fuzzer has made it another.
func imagesAreInTheFile(t *testing.T, content []byte, got *Source) {
	t.Helper()
	if strings.HasPrefix(string(content), "\x1f") ||
		strings.HasPrefix(got.Format, "IDX") && (content[2] != 8 || content[3] != 3) {
		return
	}
	for image := range slices.Chunk(got.Test.Images.Uint8s(), got.Shape.Size()) {
		expect.Contains(t, string(content), string(image))
	}
}

func hasExamples(train int) func(*testing.T, []byte, *Source) {
	return func(t *testing.T, _ []byte, got *Source) {
		t.Helper()
		expect.Equal(t, "training examples", len(got.Train.Labels), train)
	}
}

func FuzzIDX(f *testing.F) {
	seed := idxFolder()[testImages]
	fuzzFile(f, idxFolder(), testImages, [][]byte{seed, zipped(seed)}, imagesAreInTheFile)
}

func FuzzRecords(f *testing.F) {
	fuzzFile(f, cifarFolder(), testBatch, [][]byte{slices.Concat(cifarRecordOf(4), cifarRecordOf(5))},
		imagesAreInTheFile)
}

func FuzzNPYImages(f *testing.F) {
	fuzzFile(f, arrayFolder(), "x_train.npy",
		[][]byte{arrayFolder()["x_train.npy"], npy("<f2", []uint16{0, 1, 0x3800, 9}, 2, 2)}, hasExamples(2))
}

func FuzzNPYLabels(f *testing.F) {
	fuzzFile(f, arrayFolder(), "y_train.npy",
		[][]byte{arrayFolder()["y_train.npy"], npy("|b1", []uint8{0, 1, 1, 0}, 2, 2)}, hasExamples(2))
}

func FuzzPickle(f *testing.F) {
	const name = "cifar-10-batches-py/test_batch"
	var seeds [][]byte
	for _, writer := range []string{"2-protocol0", "2-protocol2", "3-protocol0", "3-protocol4-scalar-labels",
		"3-protocol5-array-labels"} {
		seeds = append(seeds, unpacked(f, "cifar/python"+writer+".tar.gz")[name])
	}
	fuzzFile(f, unpacked(f, "cifar/python2-protocol2.tar.gz"), name, seeds, hasExamples(4))
}

func FuzzCSV(f *testing.F) {
	seeds := [][]byte{[]byte(csvRows),
		[]byte("\ufeffshape 2x2\r\n\"id\";a;b;c;d;label\r\n\r\n0;1;2;\"3\";4,0;0\r\n1;0;0;0;0;1\r\n")}
	fuzzFile(f, tables(""), "train.csv", seeds, func(t *testing.T, _ []byte, got *Source) {
		t.Helper()
		again, err := tables("label,a,b,c,d\n" + string(csvOf(got.Train.Labels, got.Train.Images.Uint8s()))).read()
		expect.Success(t, err)
		expect.Equal(t, "pixels after writing them out", again.Train.Images.Uint8s(), got.Train.Images.Uint8s())
	})
}

// An archive's checksums cover its content, so a changed one is refused or gives the same set.
func FuzzArchive(f *testing.F) {
	want, err := idxFolder().read()
	expect.Success(f, err)
	seeds := [][]byte{idxFolder().zip(zip.Store), idxFolder().zip(zip.Deflate), zipped(idxFolder().tar())}
	fuzzFile(f, folder{}, "set", seeds, func(t *testing.T, _ []byte, got *Source) {
		t.Helper()
		expect.Equal(t, "fingerprint", got.Fingerprint, want.Fingerprint)
	})
}

// Any change to an IDX header must be refused: none may crash, or pass as other images.
func TestDamagedHeadersAreRefused(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		files := idxFolder()
		at := source.IntN(16)
		if files[trainImages][at] ^= byte(1 + source.IntN(255)); files[trainImages][2] == 0x09 {
			continue // signed bytes, which these small pixels are too
		}
		_, err := files.read()
		expect.Error(t, err, trainImages)
	}
}

// A changed table of mixed columns is refused, or gives finite inputs that its own schema reads alike.
func FuzzMixedTable(f *testing.F) {
	source := rand.New(rand.NewPCG(1, 2))
	seed := []byte("Title\n" + lines(mixedHeader, 12, mixedRow) + "1,\"a\nb\",\"1,234\",0\n")
	for range 3 * mutationsPerSeed {
		f.Add(mutated(source, seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		files := folder{"all.csv": content}
		got, err := files.loadAs(t, Reading{OrAsIs: true, TestOptional: true}, "all.csv")
		if err != nil {
			expect.Error(t, err, "; ")
			return
		}
		got, err = got.Encoded(Options{Holdout: 1})
		expect.Success(t, err)
		if slices.ContainsFunc(got.Train.Channels(), func(c Channel) bool { return math.IsNaN(c.Mean) }) {
			t.Fatal("an input is not finite")
		}
		if got.Unlabelled == 0 {
			again, err := stored(t, got).Read("all.csv", "")
			expect.Success(t, err)
			expect.Equal(t, "as new examples", again.Images.Data(), got.Train.Images.Data())
		}
	})
}
