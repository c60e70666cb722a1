package bounds

import "math"

var lemma23Constant = &Bound{
	Name: "Lemma 23's C_0", Source: paperBound.Source,
	Needs:     []string{"weights", "sigma"},
	Constants: []Constant{{"weights", "`D` weights, for Lemma 23's constant", count, false}},
	ForConstants: func(c Constants, r *Result) {
		r.LogValue = new(LogLemma23(int(c.value("weights")), c.value("sigma")))
		r.Value = math.Exp(*r.LogValue)
	},
}

// LogLemma23 is ln C_0 for Laplace noise of scale σ/2 on d weights, where
//
//	C_0 = 2·ln 2·(e−1)²·L_noise²·exp(L_noise)     L_noise = 2√d/σ
func LogLemma23(weights int, sigma float64) float64 {
	noise := 2 * math.Sqrt(float64(weights)) / sigma
	return math.Log(2*math.Ln2*(math.E-1)*(math.E-1)) + 2*math.Log(noise) + noise
}
