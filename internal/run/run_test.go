package run

import (
	"testing"

	"genbound/bounds"
	"genbound/internal/config"
	"genbound/internal/expect"
	"genbound/internal/guarantee"
	"genbound/internal/store"
	"genbound/sgld"
)

func TestEarlierSegmentsEndWhereTheRunGoesOn(t *testing.T) {
	for step, want := range map[int64][]store.Segment{
		5:  {{ToStep: 5}, {FromStep: 5, ToStep: 5}},
		25: {{ToStep: 10}, {FromStep: 10, ToStep: 25}}, // its checkpoint is later than its summary
	} {
		expect.Equal(t, "segments", segmentsUpTo(step, []store.Segment{{ToStep: 10}, {FromStep: 10, ToStep: 20}}), want)
	}
}

func TestARowLeavesOutWhatARunHasNotRecordedAndFollowsItsVerdict(t *testing.T) {
	settings, err := config.Parse(config.Values{"out": ".", "batch": "full", "steps": "1", "lr": "1", "sigma": "1",
		"init": "a file"})
	expect.Success(t, err)
	expect.Success(t, settings.Fit(config.Sizes{Train: 10}))
	setting, premises := settings.Train.Bounds(), guarantee.NewTerms(settings.Train, &store.Summary{}).Premises
	totals := bounds.NewTotals(setting)
	totals["variance_sum"] = 0.25
	delete(totals, "mixture_sum")
	all := setting.Figures("langevin", totals, setting.NewAudit(), premises)
	row := sgld.Row{Bounds: all, Totals: totals, Audit: all[0].Audit, Assumptions: premises.ForBounds()}
	figures := stepColumns(settings.Train, nil).Figures(row)
	for column, want := range map[string]any{
		"bound_variance": store.Number(0.5), "bound_mixture": nil, "mixture_sum": nil, "train_acc": nil,
		"condition": "unchecked", "assumptions": "unchecked",
	} {
		expect.Equal(t, column, figures[column], want)
	}
}
