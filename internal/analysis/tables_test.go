package analysis

import (
	"math"
	"slices"
	"testing"

	"genbound/internal/expect"
)

func TestAValueIsRoundedToItsError(t *testing.T) {
	for want, given := range map[string][2]float64{
		"0.009 ± 0.006": {0.008733, 0.0056}, "0.12 ± 0.01": {0.1234, 0.0096}, "1870 ± 30": {1873, 31},
		"0.00 ± 0.02": {-0.001, 0.02},
		"-3.5 ± 0.2":  {-3.46, 0.24}, "1.23e-09 ± 2e-11": {1.234e-9, 2e-11}, "4.6e+20 ± 1e+19": {4.56e20, 1e19},
		"0.5 ± 0": {0.5, 1e-17},
	} {
		expect.Equal(t, want, withError(given[0], &given[1]), want)
	}
	expect.Equal(t, "without an error", withError(math.Inf(1), nil), "inf")
}

func TestCellsInLaTeX(t *testing.T) {
	for cell, want := range map[string]string{
		"-0.01 ± 0.02": `$-0.01 \pm 0.02$`, "1.2e-09 (not met)": `$1.2\times10^{-9}$$^\dagger$`, "inf": `$\infty$`,
		"3e+20 (not checkable)": `$3\times10^{20}$$^\ddagger$`, `\def_%`: `\textbackslash{}def\_\%`,
		"^^5c": `\textasciicircum{}\textasciicircum{}5c`,
	} {
		expect.Equal(t, cell, latexCell(cell), want)
	}
}

func TestSizesSortAsNumbers(t *testing.T) {
	want := []string{"1e-05", "2", "10", "fc:8", "fc:64,fc:9", "fc:64,fc:10", "fc:512", "full"}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, compareValues)
	expect.Equal(t, "order", got, want)
}
