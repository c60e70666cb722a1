package train

import (
	"testing"

	"genbound/bounds"
	"genbound/internal/config"
	"genbound/internal/expect"
	"genbound/internal/guarantee"
	"genbound/internal/store"
	"genbound/sgld"
)

func TestARowLeavesOutWhatARunHasNotRecordedAndFollowsItsVerdict(t *testing.T) {
	request, err := config.Parse(config.Values{"out": ".", "batch": "full", "steps": "1", "lr": "1", "sigma": "1",
		"init": "a file"})
	expect.Success(t, err)
	settings := request.Draft()
	expect.Success(t, settings.Fit(config.Sizes{Train: 10}))
	setting, premises := commandOf(settings).Bounds(), guarantee.NewTerms(settings, &store.Summary{}).Premises
	totals := bounds.NewTotals(setting)
	totals["variance_sum"] = 0.25
	delete(totals, "mixture_sum")
	all := setting.Figures("langevin", totals, setting.NewAudit(), premises)
	row := sgld.Row{Bounds: all, Totals: totals, Audit: all[0].Audit, Assumptions: premises.ForBounds()}
	figures := stepColumns(commandOf(settings), nil).Figures(row)
	for column, want := range map[string]any{
		"bound_variance": store.Number(0.5), "bound_mixture": nil, "mixture_sum": nil, "train_acc": nil,
		"condition": "unchecked", "assumptions": "unchecked",
	} {
		expect.Equal(t, column, figures[column], want)
	}
}
