package sgld

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"genbound/bounds"
)

// ledger takes in every step, and hands out a row for the steps since the last one.
type ledger struct {
	setting  bounds.Setting
	premises bounds.Premises
	method   string
	step     int64
	sums     bounds.Totals
	audit    bounds.Audit
	examples []ExampleSum // nil unless asked for
	logRatio float64      // Λ
	twins    bounds.Pairs // empty unless asked for
	layers   int          // 0 unless asked for

	open, closed stretch // the steps since the last row, and those of the last row
}

// stretch is the steps that one row stands for.
type stretch struct {
	steps  int
	totals Gradients
}

// add takes in a step that has its γ, its σ and any figures of the twins.
func (l *ledger) add(step bounds.Step, batch, probe, trainingProbe outcome) {
	rate, sigma := step.Rate, step.Sigma
	step.GradSqMean, step.TrainSqMean = probe.meanSquare(), trainingProbe.meanSquare()
	step.MaxNorm = math.Sqrt(max(batch.MaxSquaredNorm, probe.MaxSquaredNorm))
	step.SawAll = trainingProbe.count == l.setting.N
	if batch.count > 1 { // for one example the difference is rounding alone
		step.Variance = max(0, batch.meanSquare()-batch.SquaredMean)
	}
	l.step++
	l.sums.Add(l.setting, step)
	l.audit = l.setting.Check(l.audit, l.step, step)

	l.open.steps++
	l.open.totals.Rate, l.open.totals.Sigma = rate, sigma
	l.open.totals.BatchLoss += batch.Loss / float64(batch.count)
	l.open.totals.GradSqMean += step.GradSqMean
	l.open.totals.Variance += step.Variance
	l.open.totals.ClippedFraction += batch.Clipped / float64(batch.count)
	l.open.totals.MaxNorm = max(l.open.totals.MaxNorm, step.MaxNorm)
	if l.layers > 0 {
		l.addLayers(probe)
	}
	if l.examples != nil {
		l.addExamples(bounds.A(rate, sigma), trainingProbe)
	}
}

// clipping is the factor by which clipping multiplies a squared norm.
func (l *ledger) clipping(squared float64) float64 {
	if clip := l.setting.Clip; clip > 0 && squared > clip*clip {
		return clip * clip / squared
	}
	return 1
}

func (l *ledger) addLayers(probe outcome) {
	if l.open.totals.LayerSqMeans == nil {
		l.open.totals.LayerSqMeans = make([]float64, l.layers)
	}
	for i, squared := range probe.norms[(l.layers-1)*probe.count:] {
		weight, before := l.clipping(squared)/float64(probe.count), 0.0
		for layer := range l.layers {
			upTo := probe.norms[layer*probe.count+i]
			l.open.totals.LayerSqMeans[layer] += weight * (upTo - before)
			before = upTo
		}
	}
}

func (l *ledger) addExamples(a float64, trainingProbe outcome) {
	for i, squared := range trainingProbe.norms[len(trainingProbe.norms)-trainingProbe.count:] {
		example := &l.examples[i]
		if trainingProbe.indices != nil {
			example = &l.examples[trainingProbe.indices[i]]
		}
		example.Steps++
		example.Squares += squared * l.clipping(squared)
		if math.IsInf(a, 1) { // even for a zero gradient, as in the bounds
			example.Term = a
		} else {
			example.Term += a * squared * l.clipping(squared)
		}
	}
}

func (l *ledger) takeRow(evaluation *Evaluation) Row {
	premises := l.premises
	premises.Refuted = evaluation != nil && evaluation.Certificate != nil && evaluation.Certificate.Refuted
	row := Row{
		Step: l.step, Evaluation: evaluation, LogRatio: l.logRatio,
		Assumptions: premises.ForBounds(), Audit: l.audit.And(premises.ForBounds()),
		Bounds: l.setting.Figures(l.method, l.sums, l.audit, premises), Totals: maps.Clone(l.sums),
		Bound: l.setting.Paper(l.sums), BoundMixture: l.setting.Mixture(l.sums),
	}
	if l.setting.Rescaled {
		row.Bound, row.BoundMixture = math.NaN(), math.NaN()
	} else if l.audit.Condition == bounds.NoFormula {
		row.Bound = math.NaN()
	}
	if l.setting.Twins > 0 {
		row.Twins = &TwinBounds{}
		row.Twins.Twin, row.Twins.CMI, row.Twins.CMISum = l.sums.TwinFigures()
	}
	if l.open.steps > 0 {
		means, steps := l.open.totals, float64(l.open.steps)
		means.BatchLoss /= steps
		means.GradSqMean /= steps
		means.Variance /= steps
		means.ClippedFraction /= steps
		means.LayerSqMeans = slices.Clone(means.LayerSqMeans)
		floats.Scale(1/steps, means.LayerSqMeans)
		row.Gradients = &means
	}
	l.open, l.closed = stretch{}, l.open
	return row
}
