package margin

import (
	"math"

	"genbound/internal/store"
)

// Columns are those of epochs.csv.
var Columns = store.Columns[Row]{
	{Name: "epoch", Value: func(r Row) any { return r.Epoch }},
	{Name: "lr", Value: defined(func(r Row) float64 { return r.Rate })},
	{Name: "rollbacks", Value: func(r Row) any { return int64(r.Rollbacks) }},
	{Name: "log10_loss", Value: defined(func(r Row) float64 { return r.Log10Loss })},
	{Name: "weight_norm", Value: defined(func(r Row) float64 { return r.Norm })},
	{Name: "q_min", Value: defined(func(r Row) float64 { return r.LeastQ })},
	{Name: "margin", Value: defined(func(r Row) float64 { return r.Margin })},
	{Name: "margin_layerwise", Value: defined(func(r Row) float64 { return r.Layerwise })},
	{Name: "margin_smoothed", Value: defined(func(r Row) float64 { return r.Smoothed })},
	{Name: "kkt_cosine", Value: defined(func(r Row) float64 { return r.Cosine })},
	{Name: "kkt_slackness", Value: defined(func(r Row) float64 { return r.Slackness })},
	{Name: "train_acc", Value: defined(func(r Row) float64 { return r.TrainAccuracy })},
	{Name: "test_acc", Value: defined(func(r Row) float64 { return r.TestAccuracy })},
	{Name: "test_acc_clean", Value: defined(func(r Row) float64 { return r.CleanTestAccuracy })},
	{Name: "gen_error", Value: defined(func(r Row) float64 { return r.TrainAccuracy - r.TestAccuracy })},
}

func defined(figure func(Row) float64) func(Row) any {
	return func(r Row) any {
		if value := figure(r); !math.IsNaN(value) && !math.IsInf(value, 0) {
			return store.Number(value)
		}
		return nil
	}
}
