package conformance

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"genbound/internal/autodiff"
	"genbound/internal/network"
	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// plannedPath is the reference for the actions of plan/planner.go, in float64. It takes the objective's slopes by
// central differences, so it shares no derivative with the devices.
type plannedPath struct {
	model                *network.Network
	examples             plan.Examples
	scales               []plan.Scale
	path                 []float64
	plan, logShare, logs adamState
}

type adamState struct{ value, first, second []float64 }

func (a adamState) clone() adamState {
	return adamState{slices.Clone(a.value), slices.Clone(a.first), slices.Clone(a.second)}
}

func (a adamState) move(slopes []float64, rate, correction float32) {
	for i, slope := range slopes {
		a.first[i] += (1 - plan.FirstDecay) * (slope - a.first[i])
		a.second[i] += (1 - plan.SecondDecay) * (slope*slope - a.second[i])
		a.value[i] -= float64(rate) * a.first[i] / (float64(correction)*math.Sqrt(a.second[i]) + plan.AdamEpsilon)
	}
}

func (s *plannedPath) clone() *plannedPath {
	return &plannedPath{s.model, s.examples, s.scales, slices.Clone(s.path), s.plan.clone(), s.logShare.clone(),
		s.logs.clone()}
}

func (s *plannedPath) deviations() []float64 {
	deviations := make([]float64, len(s.path))
	for k, scale := range s.scales {
		for _, span := range scale {
			for from, to := range span.Runs {
				floats.AddConst(float64(span.Unit)*math.Exp(s.logs.value[k]), deviations[from:to])
			}
		}
	}
	return deviations
}

// tensors lays a parameter vector out as the model's nodes take it.
func (s *plannedPath) tensors(vector []float64) (params [][]float64) {
	p, places := s.model.Plan(), make([]float32, len(vector))
	for i := range places {
		places[i] = float32(i)
	}
	params = tensors(p, p.Unflatten(places))
	for _, values := range params {
		for i, place := range values {
			values[i] = vector[int(place)]
		}
	}
	return params
}

// forward returns the last layer's input and output.
func forward(g *ops.Graph, params [][]float64, input []float64) (h, z []float64) {
	values := [][]float64{input}
	for _, node := range g.Nodes {
		o := ops.Operands{In: g.Shapes(node.Inputs), Out: node.Out}
		for _, input := range node.Inputs {
			o.Values = append(o.Values, values[input])
		}
		o.Values, params = append(o.Values, params[:len(node.Params)]...), params[len(node.Params):]
		h, z = o.X(), make([]float64, node.Out.Size())
		node.Op.Forward(o, z)
		values = append(values, z)
	}
	return h, z
}

// score is the pass at a step's trial weights.
func (s *plannedPath) score(draws []float64, scalars [plan.PlannerScalars]float32) (stats plan.Stats) {
	deviations, trial := s.deviations(), slices.Clone(s.plan.value)
	floats.Scale(float64(scalars[plan.RootRemaining]), deviations)
	for i, logShare := range s.logShare.value {
		trial[i] += math.Exp(logShare/2) * draws[i]
	}
	floats.Mul(trial, deviations)
	floats.Add(trial, s.path)
	params, head, size := s.tensors(trial), s.model.Plan().Head(), s.model.Plan().InputShape().Size()
	ofHead := s.tensors(deviations)[len(params)-len(head.Params):]
	for i, label := range s.examples.Labels {
		h, z := forward(s.model.Graph(), params, ops.Widened(s.examples.Images.Float32s()[i*size:][:size]))
		z = autodiff.Logits(z)
		variance := plan.LeastBlurred
		for j, value := range h {
			variance += ofHead[0][j] * ofHead[0][j] * value * value
		}
		if head.HasBias() {
			variance += ofHead[1][0] * ofHead[1][0]
		}
		floats.Scale(1/(plannerTemperature*math.Sqrt(variance)), z)
		floor := math.Exp(-float64(scalars[plan.NatsPerError]))
		stats.Loss -= math.Log(floor + (1-floor)*math.Exp(z[label]-floats.LogSumExp(z)))
		if floats.MaxIdx(z) == int(label) {
			stats.Correct++
		}
	}
	return stats
}

// slopes are those of an objective in some of the values that it reads.
func slopes(objective func() float64, values []float64) []float64 {
	const nudge = 1e-6
	found := make([]float64, len(values))
	for i, value := range values {
		values[i] = value + nudge
		above := objective()
		values[i] = value - nudge
		found[i], values[i] = (above-objective())/(2*nudge), value
	}
	return found
}

func (s *plannedPath) step(t int64, scalars [plan.PlannerScalars]float32) plan.Stats {
	u, logShares, draws := s.plan.value, s.logShare.value, make([]float64, len(s.logShare.value))
	for i := range draws {
		draws[i] = random.TrialNormal(plannerSeed, t, i)
	}
	objective := func() float64 {
		total := plannerExamples*s.score(draws, scalars).Loss/plannerBatch + floats.Dot(u, u)/2
		for _, logShare := range logShares {
			total += (math.Exp(logShare) - 1 - logShare) / 2
		}
		return total
	}
	stats, deviations := s.score(draws, scalars), s.deviations()
	ofPlan, ofShares, ofScales := slopes(objective, u), slopes(objective, logShares), slopes(objective, s.logs.value)
	s.plan.move(ofPlan, scalars[plan.PlanRate], scalars[plan.Correction])
	s.logShare.move(ofShares, scalars[plan.PlanRate], scalars[plan.Correction])
	if scalars[plan.ScaleRate] > 0 {
		s.logs.move(ofScales, scalars[plan.ScaleRate], scalars[plan.Correction])
	}
	share, remaining := math.Pow(float64(scalars[plan.RootShare]), 2), math.Pow(float64(scalars[plan.RootRemaining]), 2)
	for i := range u {
		r, drift, noise := 1.0, math.Sqrt(share)*u[i], random.Normal(plannerSeed, t, i)
		if i < len(logShares) {
			r = min(1, math.Exp(logShares[i]))
			logShares[i] = math.Log(r)
		}
		s.path[i] += deviations[i] * math.Sqrt(remaining*share) * (drift + noise)
		stats.SquaredDrift, stats.DriftDotNoise = stats.SquaredDrift+drift*drift, stats.DriftDotNoise+drift*noise
		if u[i] *= math.Sqrt(1 - share); share < 1 && i < len(logShares) {
			u[i] -= (1 - r) * math.Sqrt(share/(1-share)) * noise
			logShares[i] = -math.Log(1 + (1/r-1)*(1-share))
		}
	}
	stats.SquaredPlan = floats.Dot(u, u)
	return stats
}
