package sweep

import (
	"slices"
	"strings"
	"testing"

	"genbound/internal/config"
	"genbound/internal/expect"
)

func expand(t *testing.T, text string) *Sweep {
	t.Helper()
	table, err := config.DecodeTable("sweep", strings.NewReader(text))
	expect.Success(t, err)
	file, err := parse(table)
	expect.Success(t, err)
	s, err := file.Expand()
	expect.Success(t, err)
	return s
}

func names(runs []*Run) (all []string) {
	for _, r := range runs {
		all = append(all, r.Name)
	}
	return all
}

func TestAKeyThatDoesNotApplyMakesNoSecondRun(t *testing.T) {
	s := expand(t, `seeds = 2
		train = {batch = 1, steps = 1, lr = 1, sigma = 1}
		grid = {momentum = [0.5, 0.9], method = ["langevin", "momentum"]}`)
	expect.Equal(t, "runs", names(s.Runs[:4]), []string{
		"method=langevin_seed=0", "method=momentum_momentum=0.5_seed=0", "method=momentum_momentum=0.9_seed=0",
		"method=langevin_seed=1",
	})
	chosen, err := s.Select("5,0-1,1")
	expect.Success(t, err)
	expect.Equal(t, "chosen", chosen, []*Run{s.Runs[0], s.Runs[1], s.Runs[5]})
	_, err = s.Select("6")
	expect.Error(t, err, "from 0 to 5")
}

func TestValuesThatLookAlikeInANameGetFoldersOfTheirOwn(t *testing.T) {
	all := names(expand(t, `train = {batch = 1, steps = 1, lr = 1, sigma = 1}
		grid = {data = ["a/b", "a b", "a-b"]}`).Runs)
	expect.Equal(t, "no name is a path", strings.ContainsAny(strings.Join(all, ""), "/ "), false)
	expect.Equal(t, "distinct names", len(slices.Compact(slices.Sorted(slices.Values(all)))), 3)
}
