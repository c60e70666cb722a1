package dataset

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// inClasses reads a folder without splits that has each picture as a class of its own.
func (r Reading) inClasses(t *testing.T, pictures ...[]byte) *Source {
	t.Helper()
	files := folder{}
	for i, picture := range pictures {
		files[fmt.Sprint("set/", i, "/picture")] = picture
	}
	r.TestOptional = true
	source, err := files.loadAs(t, r, "set")
	expect.Success(t, err)
	return source
}

// withOrientation adds EXIF to a PNG file, behind its header.
func withOrientation(file []byte, orientation byte) []byte {
	const headerEnd = 33
	chunk := []byte("eXIfMM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00")
	chunk = append(chunk, orientation, 0, 0, 0, 0, 0, 0)
	return slices.Concat(file[:headerEnd], binary.BigEndian.AppendUint32(nil, uint32(len(chunk)-4)),
		binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk)), file[headerEnd:])
}

func TestEXIFTurnsAPictureUpright(t *testing.T) {
	plain := encoded([]uint8{1, 2, 3, 4, 5, 6}, Shape{1, 2, 3})[0]
	for orientation, want := range []string{
		1: "1×2×3 [1 2 3 4 5 6]", "1×2×3 [3 2 1 6 5 4]", "1×2×3 [6 5 4 3 2 1]", "1×2×3 [4 5 6 1 2 3]",
		"1×3×2 [1 4 2 5 3 6]", "1×3×2 [4 1 5 2 6 3]", "1×3×2 [6 3 5 2 4 1]", "1×3×2 [3 6 2 5 1 4]",
		0: "1×2×3 [1 2 3 4 5 6]",
	} {
		file := withOrientation(plain, byte(orientation))
		source := Reading{}.inClasses(t, file, file)
		expect.Equal(t, fmt.Sprint(orientation), fmt.Sprintf("%v %d", source.Shape, source.Train.Images.Uint8s()[:6]),
			want)
		expect.Equal(t, "it is said", strings.Contains(source.Account(), "EXIF (2)"), orientation > 1)
		older, err := folder{"train/a/a.png": file, "train/b/a.png": file, "test/a/a.png": plain}.
			loadAs(t, Reading{Lenient: true}, "")
		expect.Success(t, err)
		expect.Equal(t, "an older run's", older.Train.Images.Uint8s()[:6], []uint8{1, 2, 3, 4, 5, 6})
	}
}

func TestTransparencyIsLaidOnAPlainGround(t *testing.T) {
	drawn := func(ink uint8) []byte {
		picture := image.NewNRGBA(image.Rect(0, 0, 3, 1))
		for x, alpha := range []uint8{0, 51, 255} {
			picture.SetNRGBA(x, 0, color.NRGBA{ink, ink, ink, alpha})
		}
		return asPNG(picture)
	}
	source := Reading{}.inClasses(t, drawn(0), drawn(255))
	expect.Equal(t, "black ink", source.Train.Images.Uint8s()[:3], []uint8{255, 204, 0})
	expect.Equal(t, "white ink", source.Train.Images.Uint8s()[9:12], []uint8{0, 51, 255})
	expect.Contains(t, source.Account(), "transparency laid on a plain ground (2)")
	older, err := folder{"train/a/a.png": drawn(9), "train/b/a.png": drawn(7), "test/a/a.png": drawn(5)}.
		loadAs(t, Reading{Lenient: true}, "")
	expect.Success(t, err)
	expect.Equal(t, "an older run's", older.Train.Images.Uint8s()[:3], []uint8{9, 9, 9})
}

func TestDepthsAndColoursMayDiffer(t *testing.T) {
	deep := image.NewGray16(image.Rect(0, 0, 2, 1))
	copy(deep.Pix, []uint8{0xff, 0xff, 0x10, 0x00})
	grey, colour := encoded([]uint8{51, 102}, Shape{1, 1, 2})[0], fixture(t, "pictures/lossless.webp")
	deepPixels, greyPixels := []float32{1, 4096.0 / 65535}, []float32{0.2, 0.4}
	source := Reading{}.inClasses(t, grey, asPNG(deep), colour)
	expect.Equal(t, "in one split", source.Train.Images.Float32s(), slices.Concat(slices.Repeat(greyPixels, 3),
		slices.Repeat(deepPixels, 3), []float32{250.0 / 255, 1.0 / 255, 120.0 / 255, 2.0 / 255, 10.0 / 255, 3.0 / 255}))

	files := folder{"train/a/a": grey, "train/b/a": colour, "test/a/a": asPNG(deep)}
	source, err := files.load(t)
	expect.Success(t, err)
	expect.Equal(t, "across splits", slices.Concat(source.Train.Images.Float32s()[:2], source.Test.Images.Float32s()),
		slices.Concat(greyPixels, slices.Repeat(deepPixels, 3)))
	got, err := files.inputs(t, stored(t, source), "", "test")
	expect.Success(t, err)
	expect.Equal(t, "as new examples", got.Images.Float32s(), source.Test.Images.Float32s())
	expect.Equal(t, "as they are", Reading{AsIs: true}.inClasses(t, grey, asPNG(deep)).Train.Images.Float32s()[:3],
		[]float32{51, 102, 255})
}

func TestALossyWebPHasItsFullRange(t *testing.T) {
	file := fixture(t, "pictures/lossy.webp")
	pixels := Reading{}.inClasses(t, file, file).Train.Images.Uint8s()
	for channel, want := range []float64{240, 30, 10} {
		expect.Near(t, "a colour", float64(pixels[2*channel]), want, 2)
	}
}

func TestResizeScalesTheShorterSideAndKeepsTheMiddle(t *testing.T) {
	var pixels []uint8
	for i := range 24 {
		pixels = append(pixels, uint8(37*i))
	}
	wide, tall := encoded(pixels, Shape{1, 4, 6})[0], encoded(pixels[:8], Shape{1, 4, 2})[0]
	source := Reading{Resize: 2}.inClasses(t, wide, tall)
	for i, want := range []float64{80, 73, 168, 84} { // as Pillow and torchvision give it
		expect.Near(t, "a scaled pixel", float64(source.Train.Images.Uint8s()[i]), want, 1)
	}
	expect.Equal(t, "the middle rows", source.Train.Images.Uint8s()[4:], pixels[2:6])
	expect.Contains(t, source.Account(), "resized and cropped to 2×2")

	arrays := folder{"x.npy": npy("|u1", slices.Concat(pixels, make([]uint8, 24)), 2, 4, 6),
		"y.npy": npy("<i8", []int64{0, 1}, 2)}
	fromArrays, err := arrays.loadAs(t, Reading{Resize: 2, TestOptional: true}, "")
	expect.Success(t, err)
	expect.Equal(t, "from an array", fromArrays.Train.Images.Uint8s()[:4], source.Train.Images.Uint8s()[:4])
	_, err = arrays.loadAs(t, Reading{Resize: 2, TestOptional: true, AsIs: true}, "")
	expect.Error(t, err, "--resize takes pixels")
	_, err = tables(csvRows).loadAs(t, Reading{Resize: 2}, "")
	expect.Error(t, err, "--resize is for pictures")
	_, err = folder{"train/a/a": wide, "train/b/a": wide, "test/a/a": tall}.load(t)
	expect.Error(t, err, "are 1×4×6 but those of test are 1×4×2", "--resize 2")
}

func TestUntidyFoldersOfClasses(t *testing.T) {
	p := encoded([]uint8{10, 11, 12, 13, 14}, Shape{1, 1, 1})
	files := folder{
		"train/cat/images/a.png": p[0], "train/cat/boxes.txt": {1}, "train/dog/a.png": p[1],
		"train/dog/more/b.png": p[2],
		"train/notes/readme":   {1}, "val/dog/a.png": p[3], "test/unknown.png": p[4],
	}
	source, err := files.load(t)
	expect.Success(t, err)
	expect.Equal(t, "examples", fmt.Sprint(source.Labels, source.Train.Images.Data(), source.Train.Labels,
		source.Test.Images.Data()), "[cat dog] [10 11 12] [0 1 1] [13]")
	expect.Contains(t, strings.Join(source.Notes, "\n"), `["cat/boxes.txt" "notes/readme"]`, "test/unknown.png",
		"the validation split, val, is the test set")
	_, err = folder{"a/train/a.png": p[0], "a/test/b.png": p[1]}.loadAs(t, Reading{TestOptional: true}, "a")
	expect.Error(t, err, "splits and no classes")

	numbered := Reading{}.inClasses(t, slices.Repeat(p, 3)[:11]...)
	expect.Contains(t, numbered.ImageFolderNote(), "ImageFolder", "--classes 0,1,10,2,3,4,5,6,7,8,9")
	expect.Equal(t, "with ten classes", Reading{}.inClasses(t, slices.Repeat(p, 2)...).ImageFolderNote(), "")
}

func TestAdviceListsAllClasses(t *testing.T) {
	expect.Equal(t, "numbers", asClassList(strings.Fields("0 1 2 3 5 7 8 10 11 12 cat")), "0..3,5,7,8,10..12,cat")
}
