package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"genbound/internal/dataset/disk"
	"genbound/internal/shell"
	"genbound/internal/table"
)

// settleFrames gives the splits that have frames their values, with the columns in the order of the first frame. It
// returns the reading that the values call for.
func (r Reading) settleFrames(splits ...*rawSplit) (Reading, error) {
	framed := slices.DeleteFunc(slices.Compact(slices.Clone(splits)), func(s *rawSplit) bool { return s.frames == nil })
	if len(framed) == 0 {
		return r, nil
	}
	var frames []*frame
	for _, split := range framed {
		frames = append(frames, split.frames...)
	}
	surveys, err := r.surveyColumns(frames)
	if err != nil {
		return r, err
	}
	first := framed[0]
	first.account.leftOut = frames[0].leftOut()
	first.schema.Numbers = r.numberStyle(frames[0].shownMarks, frames[0].separator)
	for _, s := range surveys {
		if s.leftOut != "" {
			first.account.leftOut = append(first.account.leftOut, leftOutColumn{s.name, s.leftOut})
		} else if note := s.note(); note != "" && r.inputsOf == nil {
			first.notes = append(first.notes, note)
		}
	}
	if surveys = slices.DeleteFunc(surveys, func(s *survey) bool { return s.leftOut != "" }); len(surveys) == 0 {
		return r, fmt.Errorf("%s: %w", frames[0].name, noInputsError(first.account.leftOut))
	}
	for _, split := range framed {
		if err := split.takeValues(surveys); err != nil {
			return r, fmt.Errorf("%s: %w", split.origin, err)
		}
	}
	areAllFramed := len(framed) == len(slices.Compact(splits))
	if first.cells != nil && !areAllFramed {
		return r, fmt.Errorf("%s has categories or gaps, so the other split needs a header with the same names; "+
			"add one", first.origin)
	}
	return r.settleScale(framed, surveys, r.OrAsIs && areAllFramed)
}

// surveyColumns judges each column, on all cores.
func (r Reading) surveyColumns(frames []*frame) ([]*survey, error) {
	surveys, size := matchColumns(frames), 0
	for _, f := range frames {
		size += 4 * f.rows * len(surveys)
	}
	if err := checkMemory(2 * size); err != nil {
		return nil, fmt.Errorf("%s has %w", frames[0].name, err)
	}
	judge := (*survey).judge
	if r.inputsOf != nil {
		judge = r.inputsOf.judge
	}
	err := inParallel(len(surveys), func(i int) error {
		if r.holdsLists(surveys[i]) {
			return surveys[i].joinLists()
		}
		return judge(surveys[i])
	})
	if err == nil {
		err = checkNoColumnLacks(frames, surveys)
	}
	if err == nil && r.inputsOf != nil {
		err = r.inputsOf.checkLengths(surveys)
	}
	if err != nil {
		return nil, err
	}
	return surveys, r.settleMarks(surveys)
}

// inParallel returns the error of the first job to have one.
func inParallel(jobs int, do func(job int) error) error {
	errs := make([]error, jobs)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for job := int(next.Add(1) - 1); job < jobs; job = int(next.Add(1) - 1) {
				errs[job] = do(job)
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

// matchColumns gathers the frames' inputs by their names.
func matchColumns(frames []*frame) (surveys []*survey) {
	byName, leftOut := map[string]*survey{}, map[string]bool{}
	for _, c := range frames[0].leftOut() {
		leftOut[c.name] = true
	}
	for _, f := range frames {
		for _, c := range f.inputs() {
			if leftOut[c.Name] {
				continue
			}
			if byName[c.Name] == nil {
				byName[c.Name] = &survey{name: c.Name, place: len(surveys), units: map[string]cellPlace{}}
				surveys = append(surveys, byName[c.Name])
			}
			s := byName[c.Name]
			s.pieces, s.length = append(s.pieces, &piece{frame: f, column: c}), max(s.length, c.length)
		}
	}
	return surveys
}

func checkNoColumnLacks(frames []*frame, surveys []*survey) error {
	for _, s := range surveys {
		for i, f := range frames {
			if s.leftOut == "" && (i >= len(s.pieces) || s.pieces[i].frame != f) {
				return fmt.Errorf("%s has the input %.40q, and %s has not; give both the same columns, or give "+
					"--drop-column %s", s.pieces[0].name, s.name, f.name, shell.Quote(s.name))
			}
		}
	}
	return nil
}

// settleMarks reads numbers such as 1,234 again where their mark turns out to be for thousands.
func (r Reading) settleMarks(surveys []*survey) error {
	surveys = slices.DeleteFunc(slices.Clone(surveys), func(s *survey) bool { return s.leftOut != "" })
	for _, s := range surveys {
		for _, p := range s.pieces {
			p.shownMarks |= p.marks.shown
		}
	}
	for _, s := range surveys {
		for _, p := range s.pieces {
			if p.marks.doubtful == 0 {
				continue
			}
			decimal := r.decimalMark(p.marks, p.shownMarks, p.separator)
			if decimal == 0 {
				return fmt.Errorf("%s has %w", p.at(p.marks.row, s.name), r.doubtfulMarkError(p.marks.cell))
			} else if decimal == p.marks.doubtful {
				continue
			}
			for row, cell := range p.cells() {
				if n, _ := table.ParseNumeral(cell); n.Doubtful != 0 {
					p.values[row] = float32(n.Under(decimal))
				}
			}
			s.hasThousands = true
		}
	}
	return nil
}

// takeValues puts the columns of the split's frames side by side, as they are.
func (s *rawSplit) takeValues(surveys []*survey) error {
	width, cells := 0, &rawCells{}
	for _, c := range surveys {
		width, s.columns = width+max(1, c.length), append(s.columns, c.name)
		s.schema.Columns = append(s.schema.Columns, Column{Name: c.name, Length: c.length})
		if cells.words = append(cells.words, c.words); c.words == nil && c.gaps > 0 {
			cells.withGaps, cells.gaps = append(cells.withGaps, c.name), cells.gaps+c.gaps
		}
		if c.words != nil || c.gaps > 0 {
			s.cells = cells
		}
		if c.hasThousands {
			s.account.thousands = append(s.account.thousands, c.name)
		}
	}
	if 4*int64(width)*int64(len(s.labels)) > disk.MemoryLimit() {
		return disk.TooLarge("its size")
	}
	values := make([]float32, width*len(s.labels))
	rest := values
	for i, p := range surveys[0].pieces {
		if slices.Contains(s.frames, p.frame) {
			interleave(rest[:width*p.rows], width, surveys, i)
			rest = rest[width*p.rows:]
		}
	}
	if s.cells != nil {
		for i, value := range values {
			if value == 0 { // some programs write −0, and others 0
				values[i] = 0
			}
		}
	}
	s.pixels, s.dims = pixels{reals: values, asIs: true}, []int{width}
	if s.cells == nil && width == len(surveys) {
		if err := s.setStatedShape(s.columns, s.frames[0].titles, width); err != nil {
			return err
		}
	}
	if len(s.dims) > 1 || arePixelsMostly(s.columns) {
		return checkPixelColumns(s.columns)
	}
	return nil
}

// interleave makes rows of the columns of one frame, a few at a time so that they stay in the cache.
func interleave(rows []float32, width int, surveys []*survey, frame int) {
	const atOnce = 64
	for first, count := 0, len(rows)/width; first < count; first += atOnce {
		at := 0
		for _, s := range surveys {
			length, values := max(1, s.length), s.pieces[frame].values
			for row := first; row < min(first+atOnce, count); row++ {
				copy(rows[row*width+at:], values[row*length:][:length])
			}
			at += length
		}
	}
}

// settleScale takes the values as pixels if they can be, and if the reading does not keep them as they are.
func (r Reading) settleScale(splits []*rawSplit, surveys []*survey, orAsIs bool) (Reading, error) {
	defer func() {
		for _, split := range splits {
			split.frames = nil
		}
	}()
	if r.AsIs {
		return r, nil
	}
	scaled := make([]pixels, len(splits))
	for i, split := range splits {
		var err error
		scaled[i], err = split.asPixels(surveys)
		if errors.As(err, &notPixelError{}) && orAsIs {
			r.AsIs, r.isSecondTry = true, true
			return r, nil
		} else if err != nil {
			return r, err
		}
	}
	for i, split := range splits {
		split.pixels = scaled[i]
	}
	return r, nil
}

func (s *rawSplit) asPixels(surveys []*survey) (pixels, error) {
	if s.cells != nil {
		return pixels{}, notPixelError{fmt.Errorf("%s has categories or missing values, so its values are no pixels; "+
			"give --normalize none to take them as they are", s.origin)}
	}
	values := s.pixels.reals
	scaled, row := pixels{sizeHint: len(values), total: len(values)}, make([]float64, len(values)/len(s.labels))
	for _, f := range s.frames {
		for number := range f.rows {
			for i := range row {
				row[i] = float64(values[i])
			}
			values = values[len(row):]
			if at, err := scaled.add(row); err != nil {
				column := 0
				for ; at >= max(1, surveys[column].length); column++ {
					at -= max(1, surveys[column].length)
				}
				return scaled, fmt.Errorf("%s has %w", f.at(number, surveys[column].name), err)
			}
		}
	}
	return scaled, nil
}
