package dataset

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"golang.org/x/image/bmp"

	"genbound/internal/expect"
)

func pictureOf(planes []uint8, shape Shape) image.Image {
	bounds := image.Rect(0, 0, shape.Width, shape.Height)
	if shape.Channels == 1 {
		return &image.Gray{Pix: planes, Stride: shape.Width, Rect: bounds}
	}
	picture := image.NewRGBA(bounds)
	for at := range shape.Positions() {
		copy(picture.Pix[4*at:], []uint8{planes[at], planes[at+shape.Positions()], planes[at+2*shape.Positions()], 255})
	}
	return picture
}

func asPNG(picture image.Image) []byte {
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, picture)
	return file.Bytes()
}

// hubRow is a row as Hugging Face has it.
type hubRow struct {
	Image struct {
		Bytes []byte `parquet:"bytes,optional"`
		Path  string `parquet:"path,optional"`
	} `parquet:"img,optional"`
	Label  int64  `parquet:"label"`
	Parity string `parquet:"parity,dict"`
}

func asParquet(pictures [][]byte, labels []int32, options ...parquet.WriterOption) []byte {
	rows := make([]hubRow, len(labels))
	for i, label := range labels {
		rows[i].Image.Bytes, rows[i].Label, rows[i].Parity = pictures[i], int64(label), []string{"even", "odd"}[label%2]
	}
	var file bytes.Buffer
	_ = parquet.Write(&file, rows, options...)
	return file.Bytes()
}

func asFolders(pictures [][]byte, labels []int32) folder {
	files := folder{}
	for i, label := range labels {
		files[fmt.Sprintf("%d/%05d.png", label, i)] = pictures[i]
	}
	return files
}

func encoded(pixels []uint8, shape Shape) (pictures [][]byte) {
	for planes := range slices.Chunk(pixels, shape.Size()) {
		pictures = append(pictures, asPNG(pictureOf(planes, shape)))
	}
	return pictures
}

func TestParquetTablesAndFoldersOfPictures(t *testing.T) {
	for _, shape := range []Shape{{Channels: 1, Height: 5, Width: 4}, {Channels: 3, Height: 4, Width: 6}} {
		const train = 600 // more than are decoded at once
		pixels, labels := madeUp(0, train+3, shape)
		slices.Sort(labels[:train]) // as folders have them
		slices.Sort(labels[train:])
		pictures := encoded(pixels, shape)
		table := func(from, to int, options ...parquet.WriterOption) []byte {
			return asParquet(pictures[from:to], labels[from:to], options...)
		}
		folders := asFolders(pictures[:train], labels[:train]).under("training/").
			with(asFolders(pictures[train:], labels[train:]).under("test/"))
		forms := map[string]folder{
			"folders": folders.with(folder{"training/0/Thumbs.db": {1}, "training/0/._a.png": {1},
				"test/README": {1}}).under("digits/"),
			"shards": {
				"data/train-00000-of-00002.parquet": table(0, 7), "data/train-00001-of-00002.parquet": table(7, train),
				"data/test-00000-of-00001.parquet":       table(train, train+3),
				"data/validation-00000-of-00001.parquet": table(0, 2),
			},
			"converted": {"a/train/0000.parquet": table(0, 7), "a/train/0001.parquet": table(7, train),
				"a/test/0000.parquet": table(train, train+3)},
		}
		for version, codec := range []compress.Codec{&parquet.Snappy, &parquet.Zstd, &parquet.Gzip, &parquet.Snappy} {
			options := []parquet.WriterOption{parquet.Compression(codec), parquet.MaxRowsPerRowGroup(350),
				parquet.DataPageVersion(1 + version%2)}
			forms[fmt.Sprint(codec, version)] = folder{"train.parquet": table(0, train, options...),
				"test.parquet": table(train, train+3, options...)}
		}
		for name, files := range forms {
			t.Run(name, func(t *testing.T) {
				source, err := files.load(t)
				expect.Success(t, err)
				wantSplit(t, source.Train, shape, pixels[:train*shape.Size()], labels[:train])
				wantSplit(t, source.Test, shape, pixels[train*shape.Size():], labels[train:])
			})
		}
		source, err := forms["shards"].loadAs(t, Reading{LabelColumn: "parity"}, "")
		expect.Success(t, err)
		expect.Equal(t, "another column", fmt.Sprint(source.Labels, source.Test.Labels), "[even odd] [0 1 0]")
		source, err = folders.loadAs(t, Reading{TestData: "test", Classes: "2,0"}, "training")
		expect.Success(t, err)
		expect.Equal(t, "folders by their paths", source.Test.Labels, []int32{1, 0})
	}
}

func TestPicturesOfEveryKindInOneSet(t *testing.T) {
	bounds, orange := image.Rect(0, 0, 1, 1), color.NRGBA{250, 120, 10, 255}
	var asBMP, asJPEG bytes.Buffer
	expect.Success(t, bmp.Encode(&asBMP, &image.NRGBA{Pix: []uint8{1, 2, 3, 255}, Stride: 4, Rect: bounds}))
	expect.Success(t, jpeg.Encode(&asJPEG, &image.Gray{Pix: []uint8{128}, Stride: 1, Rect: bounds}, nil))
	source, err := folder{
		"train/cat/a.JPG": asJPEG.Bytes(), "train/cat/b.png": asPNG(image.NewPaletted(bounds, color.Palette{orange})),
		"train/dog/a.bmp": asBMP.Bytes(),
		"test/dog/a.png":  asPNG(&image.NRGBA{Pix: []uint8{200, 100, 50, 3}, Stride: 4, Rect: bounds}),
	}.load(t)
	expect.Success(t, err)
	shape := Shape{Channels: 3, Height: 1, Width: 1}
	wantSplit(t, source.Train, shape, []uint8{128, 128, 128, 250, 120, 10, 1, 2, 3}, []int32{0, 0, 1})
	wantSplit(t, source.Test, shape, []uint8{254, 253, 253}, []int32{1})
}

func TestBadPicturesAndTablesAreNamedAndCostNoMemory(t *testing.T) {
	shape := Shape{Channels: 1, Height: 2, Width: 2}
	pixels, labels := madeUp(0, 3, shape)
	pictures := encoded(pixels, shape)
	folders := asFolders(pictures[:2], labels[:2]).under("train/").
		with(asFolders(pictures[2:], labels[2:]).under("test/"))
	claiming := func(side uint32) []byte {
		file := slices.Clone(pictures[0])
		binary.BigEndian.PutUint32(file[16:], side)
		binary.BigEndian.PutUint32(file[20:], side)
		binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
		return file
	}
	table := asParquet(pictures[:2], labels[:2], parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1))
	withTable := func(content []byte) folder { return folder{"train.parquet": content, "test.parquet": table} }
	const huge, firstPage = "\xfe\xff\xff\xff\x07", 4 // a varint of 2³¹ − 2
	var numbers bytes.Buffer
	expect.Success(t, parquet.Write(&numbers, []struct{ X, Label int64 }{{7, 2}}))
	footer := len(table) - 8 - int(binary.LittleEndian.Uint32(table[len(table)-8:]))
	for message, files := range map[string]folder{
		"0/a.png: it claims to be 1×30000×30000": folders.with(folder{"train/0/a.png": claiming(30000)}),
		"0/0.png: it claims to be 1×4000×4000":   folders.with(folder{"train/0/0.png": claiming(4000)}),
		"give --resize 2":                        folders.with(folder{"train/1/a.png": claiming(3)}),
		"1/a.png: it is damaged":                 folders.with(folder{"train/1/a.png": pictures[0][:50]}),
		"no whole PNG, JPEG, WebP":               folders.with(folder{"train/1/a.tiff": []byte("II*\x00")}),
		"must be UTF-8":                          folders.with(folder{"train/1/caf\xe9.png": pictures[0]}),
		"training examples are missing":          folders.with(folder{"train/caf\xe9/a.png": pictures[0]}),
		"--test-data, --test-share or":           asFolders(pictures, labels),
		"row 2: it claims": withTable(
			asParquet([][]byte{pictures[0], claiming(30000)}, labels[:2])),
		"a path in place of a picture": withTable(asParquet([][]byte{pictures[0], nil}, labels[:2])),
		"use files of one set":         withTable(numbers.Bytes()),
		"is a shard, and there are 1":  {"train-00001-of-00002.parquet": table, "test.parquet": table},
		"train.parquet: it is damaged": withTable(table[:len(table)-20]),
		"promises 107374": withTable(slices.Concat(table[:firstPage],
			[]byte("\x15\x00\x15"+huge+"\x15\x02\x00"), table[firstPage+11:])),
		"damaged or cut off": withTable(slices.Concat(table[:footer],
			[]byte("\x15\x02\x19\xfc"+huge), table[footer+9:])),
	} {
		root, before := files.write(t), allocatedSoFar()
		_, err := Load(root)
		expect.Error(t, err, message)
		if allocated := allocatedSoFar() - before; allocated > 8<<20 {
			t.Errorf("%d MiB were allocated before %q", allocated>>20, err)
		}
	}

	source := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		damaged, before := slices.Clone(table), allocatedSoFar()
		copy(damaged[source.IntN(len(table)):],
			[]string{huge, "\x00", "\xff", "\x7f", string(rune(source.IntN(128)))}[source.IntN(5)])
		_, _ = Reading{TestCount: 1}.readSplit(folder{"train.parquet": damaged}.files(), trainRole)
		if allocated := allocatedSoFar() - before; allocated > 64<<20 {
			t.Fatalf("%d MiB were allocated for %q", allocated>>20, damaged)
		}
	}
}
