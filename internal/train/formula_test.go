package train

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"genbound/internal/config"
	"genbound/internal/expect"
)

func TestFormulasAreArithmetic(t *testing.T) {
	for text, want := range map[string]float64{
		"0.05*(1+cos(pi*t/20))": 0.05, "0.1/(1+t)^0.55": 0.1 / math.Pow(11, 0.55), "1/4": 0.25, "5 + -2**2": 1,
		"2^3^2":                     512,
		"floor((t-1)/4) + ceil(.1)": 3, "max(1e-3, min(t, 2))": 2, "-7 % t": 3, "log(e) + sqrt(abs(-4))": 3,
		"10000000000 * 10000000000": 1e20, "2^-1": 0.5,
	} {
		expect.Near(t, text, commandOf(parse(t, config.Values{"lr-formula": text})).RateAt(10), want, 1e-15)
	}
	both := config.Values{"lr-formula": "1/t", "sigma-formula": "t*sqrt(lr)"}
	expect.Equal(t, "σ", commandOf(parse(t, both)).SigmaAt(4), 2)
	expect.Equal(t, "σ once --lr has replaced its formula",
		commandOf(parse(t, both.Override(config.Values{"lr": "9"}))).SigmaAt(4), 12)
}

func TestBadFormulasAreNamed(t *testing.T) {
	for text, message := range map[string]string{
		"lr": "lr is unknown", "t//50": "floor(a/b)", "t +": "unexpected token", "cos(1, 2)": "no cos of 2",
		"1..9":        "no .. of 2",
		"sum(1..1e9)": "no sum of 1", "let x = 1; x": "something else", `"t"`: "something else", "t > 1": "no > of 2",
		strings.Repeat("1+", 500) + "1": "at most 1000 bytes",
	} {
		_, err := config.Parse(least.Override(config.Values{"lr-formula": text}))
		expect.Error(t, err, "--lr-formula must", message)
	}
	_, err := config.Parse(least.Override(config.Values{"lr-formula": "t", "lr": "1"}))
	expect.Error(t, err, "each set the step size")
	for message, with := range map[string]config.Values{
		"--lr-formula gives -1 at step 250001":  {"lr-formula": "250000-t"},
		"--sigma-formula gives +Inf at step 7":  {"sigma-formula": "1/abs(t-7)"},
		"--sigma-formula gives NaN at step 101": {"sigma-formula": "sqrt(100-t)"},
	} {
		expect.Error(t, commandOf(parse(t, with)).checkFormulas(), message)
	}
}

func TestRandomFormulasNeverPanic(t *testing.T) {
	tokens := strings.Fields(`t lr 1 .5 1e9 + - * / % ^ ( ( ) ) , min cos . ? : [ ] { } # | " map $env nil in not ..`)
	source, accepted := rand.New(rand.NewPCG(1, 1)), 0
	for range 50000 {
		text := ""
		for range 1 + source.IntN(7) {
			text += tokens[source.IntN(len(tokens))] + strings.Repeat(" ", source.IntN(2))
		}
		var f formula
		if formulaField(&f, new(string), true).Parse(text) == nil {
			accepted++
			f(3, 0.1)
		}
	}
	expect.Equal(t, "some were formulas", accepted > 500, true)
}
