package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"

	"genbound/internal/analysis/figure"
	"genbound/internal/config"
)

const (
	// weightsKey is the model's size, which serves as a setting for --x.
	weightsKey = "weights"
	// leastValid is the series of each experiment's own least valid bound.
	leastValid = "least valid bound"
)

// against plots each experiment's last point against one of its settings.
func (r *Report) against(key string) ([]sheet, error) {
	for setting, symbol := range symbols {
		if key == symbol {
			key = setting
		}
	}
	keys := slices.Clone(r.varied)
	if slices.ContainsFunc(r.experiments, func(e *experiment) bool {
		return e.values[weightsKey] != r.experiments[0].values[weightsKey]
	}) {
		keys = append(keys, weightsKey)
	}
	switch {
	case key == r.unit(): // which every report has
		return nil, nil
	case len(keys) == 0:
		return nil, fmt.Errorf("--x %s needs runs that differ in a setting, and these differ only in their seeds", key)
	case !slices.Contains(keys, key):
		return nil, fmt.Errorf("--x must be a setting in which the runs differ (%s), not %q", strings.Join(keys, ", "),
			key)
	}
	axis, positions := r.axisFor(key)
	p := r.newPlotting(axis, r.lastStepsNote()+" "+r.seedsNote("bars"))
	p.discrete, p.unjoined = true, axis.Ticks != nil

	// A setting that goes with x, as in a sweep's cases, does not start a line of its own.
	var others []string
	for _, other := range r.varied {
		switch {
		case other == key:
		case r.follows(other, key):
			p.notes = append(p.notes, fmt.Sprintf("%s changes together with %s.", other, key))
		default:
			others = append(others, other)
		}
	}
	byX := slices.Clone(r.experiments)
	slices.SortStableFunc(byX, func(a, b *experiment) int { return compareValues(a.values[key], b.values[key]) })
	for _, e := range byX {
		if e.divergence != "" {
			p.notes = append(p.notes, e.Label+" is left out: "+e.divergence+".")
			continue
		}
		label, theorem := describe(e.values, others), e.theorem()
		i := slices.IndexFunc(p.lines, func(l line) bool { return l.label == label && l.theorem == theorem })
		if i < 0 {
			i, p.lines = len(p.lines), append(p.lines, line{label: label, theorem: theorem})
		}
		for _, s := range e.quantities {
			last := s.points[len(s.points)-1]
			last.x = positions[e.values[key]]
			if p.lines[i].add(s.name, last).bound = s.bound; s.name == e.leastValid() {
				p.lines[i].least = leastValid
				p.lines[i].add(leastValid, last)
			}
		}
	}
	mixed := slices.ContainsFunc(p.lines, func(l line) bool { return l.theorem != p.lines[0].theorem })
	for i, l := range p.lines {
		p.lines[i].label = cmp.Or(l.label, "final value")
		if mixed {
			p.lines[i].label += " (" + l.theorem + ")"
		}
	}
	return r.paginate(p, func(p plotting, suffix string) []sheet {
		return slices.Concat(p.sheets("final-"+key+suffix, "final-"+key+"-bounds"+suffix, key),
			p.columnSheets(key, suffix))
	}), nil
}

// follows reports whether the value of key decides that of other.
func (r *Report) follows(other, key string) bool {
	seen := map[string]string{}
	for _, e := range r.experiments {
		if value, known := seen[e.values[key]]; known && value != e.values[other] {
			return false
		}
		seen[e.values[key]] = e.values[other]
	}
	return true
}

func (r *Report) lastStepsNote() string {
	first, last := int64(math.MaxInt64), int64(0)
	for _, e := range r.experiments {
		if step := e.step * e.runs[0].Settings.StandsFor(); e.divergence == "" {
			first, last = min(first, step), max(last, step)
		}
	}
	if first >= last {
		return fmt.Sprintf("At %s %d.", r.unit(), last)
	}
	return fmt.Sprintf("The points are at different %ss, from %d to %d.", r.unit(), first, last)
}

// axisFor is a scale for numbers, logarithmic if they span a factor of 16, and even places for anything else.
func (r *Report) axisFor(key string) (axis figure.Axis, positions map[string]float64) {
	var texts []string
	for _, e := range r.experiments {
		texts = append(texts, e.values[key])
	}
	slices.SortFunc(texts, compareValues)
	texts, positions = slices.Compact(texts), map[string]float64{}
	axis.Label = key
	if symbols[key] != "" {
		axis.Label = symbols[key] + " (" + key + ")"
	}
	numeric := true
	for _, text := range texts {
		switch value := config.Typed(key, text).(type) {
		case int64, float64:
			positions[text], _ = strconv.ParseFloat(fmt.Sprint(value), 64)
		default:
			positions[text], _ = strconv.ParseFloat(text, 64)
			numeric = numeric && key == weightsKey
		}
	}
	for i, text := range texts {
		if !numeric {
			positions[text], axis.Include = float64(i), []float64{-0.4, float64(i) + 0.4}
		}
		axis.Ticks = append(axis.Ticks, plot.Tick{Value: positions[text], Label: cmp.Or(text, "not set")})
	}
	if least := positions[texts[0]]; numeric {
		// Round values cannot collide, as the runs' own might.
		axis.Ticks, axis.Log = nil, least > 0 && positions[texts[len(texts)-1]] >= 16*least
	}
	return axis, positions
}
