package dataset

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"genbound/internal/dataset/disk"
)

// readPictureFolders reads folders that have a folder for each class.
func (r Reading) readPictureFolders(files []member) (*rawSplit, error) {
	split, total := &rawSplit{}, 0
	pictures := &pictureCollector{Reading: r, split: split}
	for _, m := range files {
		if r.Lenient && r.inputsOf == nil {
			m.File = m.ByEndings()
		} else if r.inputsOf == nil {
			if err := checkHasClasses(m); err != nil {
				return nil, err
			}
		}
		if len(m.LeftOut) > 0 {
			split.notes = append(split.notes, fmt.Sprintf("files of %q that are no pictures, or are in no class's "+
				"folder, are left out (%d): %s", m.Name, len(m.LeftOut), quoted(m.LeftOut)))
		}
		for _, name := range m.Pictures {
			class, _, _ := strings.Cut(name, "/")
			if split.labels = append(split.labels, labelOfText(class)); !r.Lenient {
				split.keepSpelling(class)
			}
		}
		total += len(m.Pictures)
		if err := m.EachPicture(func(some []disk.Picture) error { return pictures.add(some, total) }); err != nil {
			return nil, fmt.Errorf("%s: %w", m.Name, err)
		}
	}
	if split.labels == nil {
		return nil, fmt.Errorf("%s holds no picture; supply a folder with examples", files[0].Name)
	}
	pictures.finish()
	return split, nil
}

// checkHasClasses refuses a folder whose own folders are splits with no classes in them.
func checkHasClasses(m member) error {
	first, last := path.Dir(m.Pictures[0]), path.Dir(m.Pictures[len(m.Pictures)-1])
	isInClass := func(name string) bool { return roleOfFolder(path.Dir(name)) == "" }
	if first == last || slices.ContainsFunc(m.Pictures, isInClass) {
		return nil
	}
	return fmt.Errorf("%s has its pictures right in %q and %q, which are splits and no classes; "+
		"put each class's pictures in a folder of its name within those", m.Name, first, last)
}

// noteLoosePictures names the pictures that lie beside a set's folders.
func noteLoosePictures(used []member, files []*disk.File) (notes []string) {
	var loose []string
	for _, file := range files {
		if file.Description == disk.SinglePicture && used[0].form == picturesForm &&
			strings.HasPrefix(file.Name, strings.TrimPrefix(used[0].folder()+"/", "./")) {
			loose = append(loose, file.Name)
		}
	}
	if loose == nil {
		return nil
	}
	return []string{
		fmt.Sprintf("pictures that are in no class's folder are left out (%d): %s", len(loose), quoted(loose)),
	}
}

// pictureCollector decodes pictures into a split. All have three channels if any has colours, and all are reals if any
// has 16 bits.
type pictureCollector struct {
	Reading
	split *rawSplit
	count int
}

// add decodes some pictures on all cores. total is how many there are in the files opened so far.
func (c *pictureCollector) add(pictures []disk.Picture, total int) (err error) {
	if c.visit != nil {
		return (*c.visit)(pictures)
	}
	s, headers := c.split, make([]pictureHeader, len(pictures))
	for i, p := range pictures {
		if headers[i], err = c.inspectPicture(p.Content); err == nil {
			err = c.fit(headers[i])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", printable(p.Name), err)
		}
	}
	size := int(product(s.dims))
	done, more := c.count*size, len(pictures)*size
	s.pixels.total, s.pixels.sizeHint, c.count = total*size, min(total*size, 256*done), c.count+len(pictures)
	if s.pixels.reals != nil {
		s.pixels.reals, err = grow(&s.pixels, s.pixels.reals, more, 4)
	} else {
		s.pixels.bytes, err = grow(&s.pixels, s.pixels.bytes, more, 1)
	}
	if err != nil {
		return fmt.Errorf("%w, or give a small --resize", err)
	} else if s.pixels.reals != nil {
		s.pixels.reals = s.pixels.reals[:done+more]
	} else {
		s.pixels.bytes = s.pixels.bytes[:done+more]
	}
	wasTransparent, reading := make([]bool, len(pictures)), c.Reading
	if s.full != (Shape{}) {
		reading.Resize = sketchSide
	}
	err = inParallel(len(pictures), func(i int) error {
		picture, transparent, err := reading.decodePicture(pictures[i].Content, headers[i])
		switch wasTransparent[i] = transparent; {
		case err != nil:
			return fmt.Errorf("%s: %w", printable(pictures[i].Name), err)
		case s.pixels.reals == nil:
			storePlanes(s.pixels.bytes[done+i*size:][:size], picture, byteOf)
		case headers[i].isDeep:
			storePlanes(s.pixels.reals[done+i*size:][:size], picture, fractionOf)
		default: // as it would be without the others
			storePlanes(s.pixels.reals[done+i*size:][:size], picture,
				func(value uint16) float32 { return fractionOfByte[byteOf(value)] })
		}
		return nil
	})
	s.account.transparent += len(slices.DeleteFunc(wasTransparent, func(was bool) bool { return !was }))
	return err
}

// fit checks a picture's size against the first one's, and makes the split able to hold its colours and its depth.
func (c *pictureCollector) fit(h pictureHeader) error {
	s, own := c.split, h.Shape
	if c.Resize > 0 {
		own.Height, own.Width = int(c.Resize), int(c.Resize)
	}
	if s.dims == nil {
		s.dims, s.channelAxis, s.isPictures = []int{own.Channels, own.Height, own.Width}, channelsFirst, true
		if s.pixels.integer = true; c.inputsOf != nil && c.Resize == 0 {
			s.dims[1], s.dims[2] = c.inputsOf.Shape.Height, c.inputsOf.Shape.Width
		}
		if c.Sketch && own.Positions() > sketchSide*sketchSide {
			s.full, s.dims[1], s.dims[2] = own, sketchSide, sketchSide
		}
	}
	if first := cmp.Or(s.full, s.pictureShape()); own.Height != first.Height || own.Width != first.Width {
		if c.inputsOf != nil {
			return fmt.Errorf("it is %v, and the run's pictures are %v; resize it", own, c.inputsOf.Shape)
		}
		return fmt.Errorf("it is %v, and the first picture is %v; %s", own, first, resizeAdvice(own, first))
	}
	if h.orientation > 1 {
		s.account.turned++
	}
	if h.isDeep {
		if s.account.deep++; s.pixels.reals == nil {
			if err := s.deepen(); err != nil {
				return err
			}
		}
	}
	if own.Channels > s.dims[0] {
		return s.toColour()
	}
	return nil
}

func (s *rawSplit) pictureShape() Shape { return Shape{s.dims[0], s.dims[1], s.dims[2]} }

func resizeAdvice(a, b Shape) string {
	return fmt.Sprintf("give --resize %d or another side, which brings all to one size",
		min(a.Height, a.Width, b.Height, b.Width, 224))
}

// finish puts pictures of 16 bits on the scale of the others, if the values are to be kept as they are.
func (c *pictureCollector) finish() {
	if c.AsIs && c.count > 0 {
		for i := range c.split.pixels.reals {
			c.split.pixels.reals[i] *= 255
		}
	}
}

// deepen turns a split's pictures into reals from 0 to 1.
func (s *rawSplit) deepen() error {
	if err := checkMemory(4 * len(s.pixels.bytes)); err != nil {
		return fmt.Errorf("pictures of 16 bits have %w", err)
	}
	s.pixels.integer, s.pixels.in255ths = false, true
	s.pixels.toReals()
	return nil
}

// toColour repeats each of a split's grey pictures three times.
func (s *rawSplit) toColour() error {
	if err := checkMemory(3 * (len(s.pixels.bytes) + 4*len(s.pixels.reals))); err != nil {
		return fmt.Errorf("pictures in colour have %w", err)
	}
	if positions := s.dims[1] * s.dims[2]; s.pixels.reals != nil {
		s.pixels.reals = tripled(s.pixels.reals, positions)
	} else {
		s.pixels.bytes = tripled(s.pixels.bytes, positions)
	}
	s.dims[0] = 3
	return nil
}

func tripled[T any](planes []T, size int) []T {
	result := make([]T, 0, 3*len(planes))
	for plane := range slices.Chunk(planes, size) {
		result = append(append(append(result, plane...), plane...), plane...)
	}
	return result
}

// matchPictures gives two splits of pictures the same channels and depth.
func (r Reading) matchPictures(a, b *rawSplit) (err error) {
	if !a.isPictures || !b.isPictures {
		return nil
	}
	one, other := cmp.Or(a.full, a.pictureShape()), cmp.Or(b.full, b.pictureShape())
	if one.Height != other.Height || one.Width != other.Width {
		return fmt.Errorf("the pictures of %s are %v but those of %s are %v; %s", a.origin, one, b.origin, other,
			resizeAdvice(one, other))
	}
	for _, pair := range [][2]*rawSplit{{a, b}, {b, a}} {
		own, other := pair[0], pair[1]
		if own.pixels.reals == nil && other.pixels.reals != nil && !r.AsIs && err == nil {
			err = own.deepen()
		}
		if own.dims[0] < other.dims[0] && err == nil {
			err = own.toColour()
		}
	}
	return err
}
