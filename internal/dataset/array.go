package dataset

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode/utf32"

	"genbound/internal/dataset/disk"
)

// header describes the array of an IDX or npy file.
type header struct {
	numberType
	dims    []int
	fortran bool // the first axis varies fastest
}

// arrayFile is an open file, read as far as its values.
type arrayFile struct {
	header
	*disk.Reader
	sizeHint int // bytes worth making room for
}

// images are an array's pixels.
type images struct {
	header
	pixels
}

func (r Reading) readArrays(files []member) (*rawSplit, error) {
	imageFiles, labelFiles := withPart(files, imagesPart), withPart(files, labelsPart)
	found, err := readIdenticalCopies(imageFiles, r.readImages, func(a, b images) bool {
		return slices.Equal(a.dims, b.dims) && a.fortran == b.fortran && a.equal(&b.pixels)
	})
	if err != nil {
		return nil, err
	}
	var labels []string
	if r.inputsOf != nil {
		labels = slices.Repeat([]string{anyLabel}, found.dims[0])
	} else if labels, err = readIdenticalCopies(labelFiles, func(file member) ([]string, error) {
		return readLabels(file, found.dims[0])
	}, slices.Equal); err != nil {
		return nil, err
	}
	if found.dims[0] != len(labels) {
		return nil, fmt.Errorf("%s has %d images but %s has %d labels; "+
			"use files of one set, with the examples along the first axis, where numpy.moveaxis can put them",
			imageFiles[0].Name, found.dims[0], labelFiles[0].Name, len(labels))
	}
	return &rawSplit{
		pixels: found.pixels, labels: labels, dims: found.dims[1:], fortran: found.fortran, advice: arrayAdvice,
	}, nil
}

// withArray checks a file's header before it calls read, and its end afterwards.
func withArray(file member, read func(arrayFile) error) error {
	parse, wanted := parseIDXHeader, "an IDX file"
	if file.form == npyForm {
		parse, wanted = parseNPYHeader, "a NumPy array"
	}
	if file.Kind != disk.IDX && file.Kind != disk.NPY {
		return file.Unusable(wanted, disk.FetchAgain)
	}
	reader, err := file.Open()
	if err != nil {
		return err
	}
	defer reader.Close()
	h, err := parse(reader)
	switch {
	case err != nil:
		return err
	case len(h.dims) == 0 || slices.Contains(h.dims, 0):
		return fmt.Errorf("it holds an empty array of %v; supply a file with examples", h.dims)
	case !file.CanHold(product(h.dims) * float64(h.size)):
		return disk.Damaged(fmt.Errorf("its header promises an array of %v, more than the file can hold", h.dims))
	case product(h.dims) > float64(disk.MemoryLimit()):
		return disk.TooLarge(fmt.Sprintf("its array of %v", h.dims))
	}
	if err := read(arrayFile{h, reader, file.SizeHint()}); err != nil {
		return err
	}
	switch _, err := reader.ReadByte(); { // reaching the end also checks a compressed file's checksum
	case err == nil:
		return disk.Damaged(fmt.Errorf("it goes on past its array of %v", h.dims))
	case !errors.Is(err, io.EOF):
		return disk.Damaged(err)
	}
	return nil
}

func (a arrayFile) count() int { return int(product(a.dims)) }

func (a arrayFile) cutOff(read int, cause error) error {
	if cause == nil {
		cause = io.ErrUnexpectedEOF
	}
	return disk.Damaged(fmt.Errorf("read %d of its %d values: %w", read, a.count(), cause))
}

// each passes on the values a few at a time, with the number of those before them.
func (a arrayFile) each(use func(before int, values []float64) error) error {
	const chunk = 4096
	raw, values := make([]byte, chunk*a.size), make([]float64, 0, chunk)
	for done, count := 0, a.count(); done < count; done += chunk {
		read, err := io.ReadFull(a, raw[:min(chunk, count-done)*a.size])
		if err != nil {
			return a.cutOff(done+read/a.size, err)
		}
		if err := use(done, a.decode(values, raw[:read])); err != nil {
			return err
		}
	}
	return nil
}

func (r Reading) readImages(file member) (found images, err error) {
	err = withArray(file, func(a arrayFile) (err error) {
		if len(a.dims) < 2 || len(a.dims) > 4 || a.isText() {
			return fmt.Errorf("it holds an array of %v, not images × rows × columns; "+
				"check that the files' names are right", a.dims)
		}
		found.header = a.header
		found.pixels = pixels{asIs: r.AsIs, integer: a.isInteger(), sizeHint: a.sizeHint / a.size, total: a.count()}
		if a.isByte() {
			if found.bytes, err = disk.ReadUpTo(a, a.count(), a.sizeHint); err != nil || len(found.bytes) < a.count() {
				return a.cutOff(len(found.bytes), err)
			}
			return nil
		}
		return a.each(func(before int, values []float64) error {
			at, err := found.add(values)
			switch {
			case err == nil:
				return nil
			case a.fortran:
				return fmt.Errorf("image %d has %w", (before+at)%a.dims[0], err)
			}
			return fmt.Errorf("image %d has %w", (before+at)/int(product(a.dims[1:])), err)
		})
	})
	return found, err
}

func readLabels(file member, images int) (labels []string, err error) {
	err = withArray(file, func(a arrayFile) error {
		if slices.Equal(a.dims, []int{1, images}) { // a row, as MATLAB has it
			a.dims = []int{images}
		}
		if len(a.dims) > 2 || product(a.dims[1:]) > maxClasses || a.isText() && product(a.dims[1:]) > 1 {
			return fmt.Errorf("it holds an array of %v, not one label an image; check that the files' names are right",
				a.dims)
		}
		if 32*int64(a.dims[0]) > disk.MemoryLimit() {
			return disk.TooLarge(fmt.Sprintf("its array of %v", a.dims))
		}
		if a.isText() {
			labels, err = a.texts()
			return err
		}
		collector := labelCollector{examples: a.dims[0], columns: int(product(a.dims[1:])), fortran: a.fortran}
		collector.firstOnly = collector.columns == 1 || strings.HasPrefix(file.base(), "qmnist") // QMNIST adds columns
		if err := a.each(func(_ int, values []float64) error { return collector.add(values) }); err != nil {
			return err
		}
		labels, err = collector.finish()
		return err
	})
	return labels, err
}

// texts reads strings that zeros pad to one length.
func (a arrayFile) texts() (labels []string, err error) {
	for raw := make([]byte, a.size); len(labels) < a.count(); {
		if _, err := io.ReadFull(a, raw); err != nil {
			return nil, a.cutOff(len(labels), err)
		}
		text := string(raw)
		if a.kind == 'U' {
			text, _ = utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM).NewDecoder().String(text)
		}
		labels = append(labels, labelOfText(strings.TrimRight(text, "\x00")))
	}
	return labels, nil
}
