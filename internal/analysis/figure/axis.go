package figure

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

// Axis is a labelled scale. Its range is that of the data.
type Axis struct {
	Label   string
	Log     bool
	Include []float64   // values that the range holds, whatever the data
	Ticks   []plot.Tick // in place of round values
}

// position is where a value lies along the axis. It returns false if the axis cannot show the value.
func (a Axis) position(value float64) (float64, bool) {
	if a.Log {
		value = math.Log10(value)
	}
	return value, math.Abs(value) < 1e305 // leaves room for the margins
}

func (a Axis) configure(axis *plot.Axis, values []float64) {
	low, high := math.Inf(1), math.Inf(-1)
	for _, value := range slices.Concat(values, a.Include) {
		if at, shown := a.position(value); shown {
			low, high = min(low, at), max(high, at)
		}
	}
	switch {
	case low > high:
		low, high = 0, 1
	case a.Log && a.Ticks == nil && high-low < 1: // so that three ticks are labelled
		low, high = (low+high-1)/2, (low+high+1)/2
	case high-low <= 1e-6*math.Abs(high):
		low, high = low-max(0.1*math.Abs(low), 1e-3), high+max(0.1*math.Abs(high), 1e-3)
	}
	axis.Min, axis.Max = low-0.03*(high-low), high+0.04*(high-low)
	axis.Label.Text, axis.Padding, axis.Tick.Length, axis.Label.Padding = a.Label, 0, 4, 2
	axis.Label.TextStyle.Font, axis.Tick.Label.Font = textStyle(8.5).Font, textStyle(7.5).Font

	ticks := slices.Clone(a.Ticks)
	for i := range ticks {
		ticks[i].Value, _ = a.position(ticks[i].Value)
		ticks[i].Label = abridge(textStyle(7.5), ticks[i].Label, 180/vg.Length(len(ticks)))
	}
	switch {
	case ticks != nil:
	case a.Log:
		ticks = decades(axis.Min, axis.Max)
	default:
		ticks = roundTicks(axis.Min, axis.Max)
	}
	axis.Tick.Marker = plot.ConstantTicks(ticks)
}

// roundStep is the least of 1, 2 and 5 times a power of ten that cuts the range into at most the given parts.
func roundStep(low, high, parts float64) float64 {
	least := (high - low) / parts
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, step := range []float64{power, 2 * power, 5 * power} {
		if step >= least {
			return step
		}
	}
	return 10 * power
}

func roundTicks(low, high float64) (ticks []plot.Tick) {
	step := roundStep(low, high, 6)
	for i := math.Ceil(low / step); i*step <= high; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: strings.ReplaceAll(tickLabel(i*step, step), "-", "−")})
	}
	return ticks
}

func tickLabel(value, step float64) string {
	switch {
	case value == 0:
		return "0"
	case step >= 5e5 && step < 1e9:
		return fmt.Sprintf("%.8gM", value/1e6)
	case step >= 5e3 && step < 1e9:
		return fmt.Sprintf("%.8gk", value/1e3)
	}
	return fmt.Sprintf("%.8g", value)
}

// decades returns the ticks of a log axis from 10^low to 10^high.
func decades(low, high float64) (ticks []plot.Tick) {
	step := max(1, roundStep(low, high, 8))
	for exponent := step * math.Floor(low/step); exponent <= high; exponent += step {
		for multiple := 1.0; multiple == 1 || step == 1 && multiple < 10; multiple++ {
			tick := plot.Tick{Value: exponent + math.Log10(multiple)}
			if multiple == 1 || high-low < 2.2 && (multiple == 2 || multiple == 5) {
				tick.Label = fmt.Sprintf("%ge%d", multiple, int(exponent))
				if math.Abs(exponent) <= 3 {
					tick.Label = fmt.Sprintf("%.4g", multiple*math.Pow10(int(exponent)))
				}
			}
			ticks = append(ticks, tick)
		}
	}
	return slices.DeleteFunc(ticks, func(tick plot.Tick) bool { return tick.Value < low || tick.Value > high })
}
