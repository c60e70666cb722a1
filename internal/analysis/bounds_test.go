package analysis

import (
	"math"
	"testing"

	"genbound/bounds"
	"genbound/internal/expect"
)

func TestOnlyABoundWithAllItsConstantsHasAValue(t *testing.T) {
	table, err := Calculate(map[string]float64{"n": 10, "steps": 16, "lr": 1, "sigma": 1, "lipschitz": 1})
	expect.Success(t, err)
	vacuous := map[string]bool{}
	for _, entry := range table.Entries {
		expect.Equal(t, entry.Name+" is left out", entry.Value == nil, entry.condition == bounds.NoFormula)
		expect.Equal(t, entry.Name+" has a source", entry.Citation != "", true)
		if entry.Value != nil {
			vacuous[entry.Name] = entry.Vacuous
		}
	}
	// They are 1.6, 0.89 and 3.2, but the last is not on a loss in [0, 1].
	expect.Equal(t, "vacuous", vacuous,
		map[string]bool{"Mou et al. 2018": true, "Pensia et al. 2018": false, "Hardt et al. 2016": false})
	expect.Equal(t, "what the paper's lacks", table.Find(bounds.Audited()).Reasons, []string{"it needs --batch"})
}

func TestMeanAndError(t *testing.T) {
	mean, standardError := meanAndError([]float64{1, 3})
	expect.Near(t, "mean", mean, 2, 1e-15)
	expect.Near(t, "standard error", *standardError, 1, 1e-15)
	for _, values := range [][]float64{{1}, {1, math.Inf(1)}} {
		_, standardError = meanAndError(values)
		expect.Equal(t, "it has none", standardError == nil, true)
	}
}
