package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"genbound/internal/expect"
	"genbound/internal/plan"
)

// Run folders are resumed and compared by these, so no change to the readers may move them.
func TestFingerprintsAndExamplesNeverChange(t *testing.T) {
	sample, err := Load(Sample)
	expect.Success(t, err)
	// as for a stored run, since it lacks some classes
	cifar, err := cifarFolder().loadAs(t, Reading{Unchecked: true}, "")
	expect.Success(t, err)
	var got []string
	for _, source := range []*Source{sample, cifar} {
		prepared, err := source.Prepare(Options{N: 2 * len(source.Train.Labels) / 3, Corrupt: 0.5,
			Standard: true, Seed: 7})
		expect.Success(t, err)
		hash := sha256.New()
		for _, values := range []any{
			prepared.Train.Images.Float32s(), prepared.Train.Labels, prepared.Test.Images.Float32s(),
			prepared.Test.Labels,
		} {
			expect.Success(t, binary.Write(hash, binary.LittleEndian, values))
		}
		got = append(got, fmt.Sprintf("%.16s %.8x", source.Fingerprint, hash.Sum(nil)))
	}
	expect.Equal(t, "digests", got, []string{"fc2121acba9a795d 865471f97e35e95b", "f0a0425a778739f8 14ba9d735ef2d1ae"})
}

func TestCIFARAndMeasuredNormalization(t *testing.T) {
	source, err := cifarFolder().load(t)
	expect.Success(t, err)
	expect.Equal(t, "labels", [][]int32{source.Train.Labels, source.Test.Labels}, [][]int32{{1, 2, 9}, {4}})
	expect.Equal(t, "the last image", source.Train.Images.Uint8s()[2*3072:], cifarRecordOf(9)[1:])

	unit, err := source.Prepare(Options{N: 3})
	expect.Success(t, err)
	pixels := unit.Train.Images.Float32s()
	expect.Equal(t, "unit pixels", []float32{pixels[0], pixels[1], pixels[1024], pixels[2048]},
		[]float32{1, 1.0 / 255, 11.0 / 255, 21.0 / 255})

	standard, err := source.Prepare(Options{N: 3, Standard: true})
	expect.Success(t, err)
	expect.Equal(t, "which depend on the data", []bool{unit.FromData, standard.FromData}, []bool{false, true})
	var green []float64
	for image := range slices.Chunk(standard.Train.Images.Float32s(), 3072) {
		for _, pixel := range image[1024:2048] {
			green = append(green, float64(pixel))
		}
	}
	mean, deviation := stat.PopMeanStdDev(green, nil)
	expect.Near(t, "1 + mean", 1+mean, 1, 1e-6)
	expect.Near(t, "deviation", deviation, 1, 1e-6)
}

func TestSubsetsAndCorruptionAreNested(t *testing.T) {
	sample, err := Load(Sample)
	expect.Success(t, err)
	prepare := func(n int, corrupt float64, seed uint64) *Prepared {
		prepared, err := sample.Prepare(Options{N: n, Corrupt: corrupt, Standard: true, Seed: seed})
		expect.Success(t, err)
		return prepared
	}
	shared := func(a, b *Prepared) (count int) {
		images := map[[784]float32]bool{}
		for image := range slices.Chunk(a.Train.Images.Float32s(), 784) {
			images[[784]float32(image)] = true
		}
		for image := range slices.Chunk(b.Train.Images.Float32s(), 784) {
			if images[[784]float32(image)] {
				count++
			}
		}
		return count
	}
	clean, half, all := prepare(2000, 0, 1), prepare(2000, 0.5, 1), prepare(2000, 1, 1)
	expect.Near(t, "a black pixel", float64(clean.Train.Images.Float32s()[0]), -0.1307/0.3081, 1e-6)
	expect.Equal(t, "of 100 in the same seed's 400", shared(prepare(100, 0, 1), prepare(400, 0, 1)), 100)
	expect.Near(t, "of 400 in another seed's 1000", float64(shared(prepare(400, 0, 1), prepare(1000, 0, 2))), 200, 0.2)

	for _, sets := range [][3]plan.Examples{{clean.Train, half.Train, all.Train}, {clean.Test, half.Test, all.Test}} {
		expect.Equal(t, "clean labels", sets[2].CleanLabels, sets[0].Labels)
		var changed [3]float64
		for i, label := range sets[0].Labels {
			for p, set := range sets {
				if set.Labels[i] != label {
					changed[p] += 1 / float64(len(set.Labels))
				}
			}
			if sets[1].Labels[i] != label && sets[1].Labels[i] != sets[2].Labels[i] {
				t.Fatalf("example %d has another random label at a larger p", i)
			}
		}
		expect.Near(t, "changed at p = 0.5", changed[1], 0.45, 0.05) // a random label is right one time in ten
		expect.Near(t, "changed at p = 1", changed[2], 0.9, 0.03)
	}
}
