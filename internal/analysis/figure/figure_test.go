package figure

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/plot"

	"genbound/internal/expect"
)

func TestEveryRangeGetsAFewDistinctLabels(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	draw := func() float64 { return math.Pow(10, source.NormFloat64()*[]float64{0.01, 1, 5, 80}[source.IntN(4)]) }
	for i := range 2000 {
		values := []float64{draw(), draw(), math.Inf(1), 0}[:1+source.IntN(4)]
		axis := plot.New().X
		Axis{Log: i%2 == 0}.configure(&axis, values)
		labels, count := map[string]bool{}, 0
		for _, tick := range axis.Tick.Marker.Ticks(axis.Min, axis.Max) {
			if tick.Label != "" {
				labels[tick.Label], count = true, count+1
			}
		}
		if count < 2 || count > 9 || len(labels) != count {
			t.Fatalf("%v (log: %t) got %d labels: %v", values, i%2 == 0, count, labels)
		}
	}
}

func TestAnyCurveAndLabelCanBeDrawn(t *testing.T) {
	long := strings.Repeat("conv:64:5,", 30)
	points := []Point{{X: 0, Y: 0}, {X: 1, Y: 1e-300, Error: 1}, {X: 2, Y: math.Inf(1)}, {X: 3, Y: 1e300, Error: 1e300}}
	f := Figure{Columns: 2, Legend: []Key{{Label: long}, {Label: "σ", Style: Styles - 1}}, Panels: []Panel{
		{Title: long, Curves: []Curve{{Points: points}}},
		{Y: Axis{Log: true}, Curves: []Curve{{Points: points, Discrete: true}}}, {},
	}}
	files, err := f.Render()
	expect.Success(t, err)
	svg := string(files["svg"])
	expect.Contains(t, svg, "no finite value", "…")
	expect.Equal(t, "a coordinate is not a number", strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf"), false)
	for _, line := range wrap(textStyle(8), long, 100) {
		expect.Equal(t, "a line fits", textStyle(8).Width(line) <= 100, true)
	}
}

func TestALegendTakesAtMostAFifth(t *testing.T) {
	source := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		given := Figure{Columns: 1 + source.IntN(2), Panels: make([]Panel, 1+source.IntN(6))}
		for style := range 1 + source.IntN(Styles) {
			given.Legend = append(given.Legend,
				Key{Label: strings.Repeat("fc:64,", 1+source.IntN(1<<source.IntN(6))), Style: style})
		}
		f, caption := given.Finished(true)
		if _, height := f.size(); !(f.footer(nil) <= height/5+1e-9) {
			t.Fatalf("the legend takes %v of %v", f.footer(nil), height)
		}
		for i, key := range f.Legend {
			if key.Label != given.Legend[i].Label {
				expect.Contains(t, strings.Join(caption, " "), key.Label+": "+given.Legend[i].Label)
			}
		}
	}
}
