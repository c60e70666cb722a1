package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg" // for image.Decode
	_ "image/png"
	"regexp"
	"runtime"
	"slices"
	"sync"

	_ "golang.org/x/image/bmp" // for image.Decode

	"genbound/internal/dataset/disk"
)

var shardName = regexp.MustCompile(`-\d+-of-(\d+)`)

var errColour = errors.New("a picture in colour follows grey ones")

// readPictures gives all pictures three channels if any has colours.
func (r Reading) readPictures(files []member) (*rawSplit, error) {
	split, err := r.decodePictures(files, 0)
	if errors.Is(err, errColour) {
		return r.decodePictures(files, 3)
	}
	return split, err
}

// decodePictures works on all cores, a few pictures at a time. With 0 channels the first picture decides.
func (r Reading) decodePictures(files []member, channels int) (*rawSplit, error) {
	s, shape := &rawSplit{channelAxis: channelsFirst, pixels: pixels{integer: true}}, Shape{Channels: channels}
	add := func(pictures []disk.Picture, total int) (err error) {
		for _, p := range pictures {
			if err := fitPicture(&shape, p.Content); err != nil {
				return fmt.Errorf("%.200s: %w", p.Name, err)
			}
			s.labels = append(s.labels, labelOfText(p.Label))
		}
		size, done := shape.Size(), len(s.pixels.bytes)
		s.dims, s.pixels.sizeHint = []int{shape.Channels, shape.Height, shape.Width}, min(total*size, 256*done)
		s.pixels.total = total * size
		if s.pixels.bytes, err = grow(&s.pixels, s.pixels.bytes, len(pictures)*size, 1); err != nil {
			return err
		}
		s.pixels.bytes = s.pixels.bytes[:done+len(pictures)*size]
		errs, threads := make([]error, len(pictures)), runtime.GOMAXPROCS(0)
		var workers sync.WaitGroup
		for first := range threads {
			workers.Go(func() {
				for i := first; i < len(pictures); i += threads {
					errs[i] = decodePicture(s.pixels.bytes[done+i*size:][:size], shape, pictures[i])
				}
			})
		}
		workers.Wait()
		return cmp.Or(errs...)
	}
	var parts []*disk.File
	for _, m := range files {
		if r.Lenient {
			m.File = m.ByEndings()
		}
		if m.LeftOut != nil {
			s.notes = append(s.notes, fmt.Sprintf("files of %q that are no pictures, or are in no class's folder, "+
				"are left out (%d): %s", m.Name, len(m.LeftOut), quoted(m.LeftOut)))
		}
		shards := shardName.FindStringSubmatch(m.base())
		if parts = append(parts, m.File); shards != nil && labelOfText(shards[1]) != fmt.Sprint(len(files)) {
			return nil, fmt.Errorf("%s is a shard, and there are %d: %s; give the folder with all of one set",
				m.Name, len(files), listed(namesOf(files)))
		}
	}
	names := append(slices.Clone(labelColumns), "fine_label") // as CIFAR-100 has it
	if r.LabelColumn != "" {
		names = []string{r.LabelColumn}
	}
	err := disk.EachPicture(parts, names, add)
	if err == nil && s.labels == nil {
		err = fmt.Errorf("%s holds no picture; supply a file with examples", files[0].Name)
	}
	return s, err
}

// fitPicture checks a picture's header. The first gives the shape.
func fitPicture(shape *Shape, content []byte) error {
	const mostPixels, mostPerByte = 1 << 24, 1032 * 8 // a PNG of one bit a pixel, at deflate's best
	header, _, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("it is no whole PNG, JPEG or BMP picture (%w); remove it, or save it as one", err)
	}
	own := Shape{Channels: 3, Height: header.Height, Width: header.Width}
	palette, hasPalette := header.ColorModel.(color.Palette)
	if hasPalette && isGrey(palette) || !hasPalette && header.ColorModel == color.GrayModel {
		own.Channels = 1
	}
	if shape.Height == 0 {
		*shape = Shape{Channels: max(shape.Channels, own.Channels), Height: own.Height, Width: own.Width}
	}
	switch area := product([]int{own.Height, own.Width}); {
	case area == 0 || area > float64(min(mostPixels, mostPerByte*len(content))):
		return fmt.Errorf("it claims to be %v, past the limit of %d pixels or what it can hold; remove it",
			own, mostPixels)
	case slices.Contains([]color.Model{color.Gray16Model, color.RGBA64Model, color.NRGBA64Model}, header.ColorModel):
		return errors.New("it has 16 bits a value; save the set as npz, and give --normalize none")
	case own.Height != shape.Height || own.Width != shape.Width:
		return fmt.Errorf("it is %v, and the first picture is %v; resize all to one size", own, *shape)
	case own.Channels > shape.Channels:
		return errColour
	}
	return nil
}

func isGrey(palette color.Palette) bool {
	return !slices.ContainsFunc(palette, func(c color.Color) bool { r, g, b, _ := c.RGBA(); return r != g || g != b })
}

// decodePicture writes planes, and drops any transparency.
func decodePicture(to []uint8, shape Shape, p disk.Picture) error {
	picture, _, err := image.Decode(bytes.NewReader(p.Content))
	if err != nil {
		return fmt.Errorf("%.200s: %w", p.Name, disk.Damaged(err))
	}
	for at := range shape.Positions() {
		var c color.NRGBA
		if opaque, ok := picture.(*image.RGBA); ok { // without a value on the heap for each pixel
			c = color.NRGBA(opaque.RGBAAt(at%shape.Width, at/shape.Width))
		} else {
			c, _ = color.NRGBAModel.Convert(picture.At(at%shape.Width, at/shape.Width)).(color.NRGBA)
		}
		for channel, value := range []uint8{c.R, c.G, c.B}[:shape.Channels] {
			to[channel*shape.Positions()+at] = value
		}
	}
	return nil
}
