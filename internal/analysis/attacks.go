package analysis

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"genbound/internal/analysis/figure"
	"genbound/internal/margin/robustness"
	"genbound/internal/store"
)

// attacked is a result of `genbound robustness`, and where it lies.
type attacked struct {
	*robustness.Result
	label string
}

// readAttacks takes the results in the given folders, and returns the other folders.
func (r *Report) readAttacks(folders []string, inner string) (others []string, err error) {
	for _, folder := range folders {
		result, err := robustness.Read(filepath.Join(folder, inner))
		switch {
		case err != nil:
			return nil, err
		case result != nil:
			result.Models = slices.DeleteFunc(result.Models, func(m robustness.Model) bool {
				isStale := m.IsStale(filepath.Join(folder, inner))
				if isStale {
					r.warn("The attack on %s in %s is left out, since those weights have changed or gone; run "+
						"`genbound robustness` again", m.Name, folder)
				}
				return isStale
			})
			if len(result.Models) > 0 {
				r.attacks = append(r.attacks, attacked{result, filepath.Base(folder)})
			}
		default:
			others = append(others, folder)
		}
	}
	return others, nil
}

func (r *Report) addAttacks() {
	if r.attacks == nil {
		return
	}
	table := Table{File: "robustness.csv", Rows: [][]string{slices.Concat([]string{"model"}, store.SavedFigures,
		[]string{"images", "accuracy", "median_distance", "median_lower_bound", "attack_failed"})}}
	p := plotting{x: figure.Axis{Label: "ε, the L2 distance in [0, 1] pixels"}}
	for _, a := range r.attacks {
		// The certified distances are far shorter, and get their own scale.
		epsilons, certified := a.Epsilons(), a.certifiedRange()
		for _, m := range a.Models {
			l := line{label: m.Name}
			if len(r.attacks) > 1 {
				l.label = a.label + ": " + m.Name
			}
			for _, epsilon := range epsilons {
				share, _ := m.RobustAccuracy(epsilon)
				l.add("attacked", point{x: epsilon, value: share})
			}
			for i := range 101 {
				_, share := m.RobustAccuracy(certified * float64(i) / 100)
				l.add("certified", point{x: certified * float64(i) / 100, value: share})
			}
			p.lines, table.Rows = append(p.lines, l), append(table.Rows, modelRow(l.label, m))
		}
		note := fmt.Sprintf("The first %d test images; %d rounds of %d iterations.", len(a.Models[0].Examples),
			a.Rounds, a.Iterations)
		if !slices.Contains(p.notes, note) {
			p.notes = append(p.notes, note)
		}
	}
	r.Tables = append(r.Tables, table)
	r.sheets = append(r.sheets, r.paginate(p, func(p plotting, suffix string) []sheet {
		y := figure.Axis{Label: "robust accuracy", Include: []float64{0, 1}}
		return []sheet{{Figure: p.paper(
			p.panel("Under attack: an upper bound", y, named("attacked")),
			p.panel("Certified: a lower bound", y, named("certified")),
		), name: "robustness" + suffix, caption: "Robust accuracy against ε."}}
	})...)
}

func (a attacked) certifiedRange() (largest float64) {
	for _, m := range a.Models {
		for _, e := range m.Examples {
			largest = max(largest, e.LowerBound)
		}
	}
	return largest
}

func modelRow(label string, m robustness.Model) []string {
	var distances, bounds []float64
	failed := 0
	for _, e := range m.Examples {
		distances, bounds = append(distances, float64(e.Distance)), append(bounds, e.LowerBound)
		if math.IsInf(float64(e.Distance), 1) {
			failed++
		}
	}
	median := func(values []float64) string {
		slices.Sort(values)
		return store.Number(stat.Quantile(0.5, stat.Empirical, values, nil)).Short()
	}
	correct, _ := m.RobustAccuracy(0)
	return slices.Concat([]string{label}, cells(m.Figures, store.SavedFigures),
		[]string{strconv.Itoa(len(m.Examples)), store.Number(correct).Short(), median(distances), median(bounds),
			strconv.Itoa(failed)})
}
