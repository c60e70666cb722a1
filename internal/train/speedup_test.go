package train

import (
	"testing"

	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/expect"
)

func TestASpeedupKeepsTheDiffusion(t *testing.T) {
	stairs := config.Values{"steps": "6000", "lr": "0.003", "lr-decay": "0.995", "lr-every": "60", "lr-min": "0.002",
		"save-at": "0,600"}
	for _, noise := range []config.Values{
		{"sigma-ratio": "0.3"}, {"beta": "1e6"}, {"sigma": "auto", "clip": "1"}, {"sigma-formula": "lr/(1+t/1000)"},
		{"sigma": "0.01", "sigma-decay": "0.99", "sigma-every": "120", "sigma-min": "0.007"},
		{"sigma": "0.01", "lr-formula": "0.003*(1+t/6000)"},
	} {
		sums := func(speedup string) (time, heat, cost float64) {
			run := parse(t, stairs.Override(noise).Override(config.Values{"speedup": speedup, "batch": "2"}))
			expect.Success(t, run.Fit(sizes))
			for step := int64(1); step <= run.Steps; step++ {
				rate, sigma := commandOf(run).RateAt(step), commandOf(run).SigmaAt(step)
				time, heat, cost = time+rate, heat+sigma*sigma, cost+rate*rate/(sigma*sigma)
			}
			return time, heat, cost
		}
		time, heat, cost := sums("1")
		fastTime, fastHeat, fastCost := sums("20")
		expect.Near(t, noise.String()+": Σγ", fastTime, time, 0.01)
		expect.Near(t, noise.String()+": Σσ²", fastHeat, heat, 0.02)
		expect.Near(t, noise.String()+": Σa", fastCost, cost, 0.01)
	}
}

func TestASpedUpRunIsWrittenInItsOriginalSteps(t *testing.T) {
	run := parse(t, config.Values{"speedup": "20", "steps": "600", "eval-every": "110", "save-at": "40",
		"average": "ema:0.5"})
	expect.Equal(t, "its own counts", []int64{run.Steps, run.EvalEvery, run.LogEvery, run.SaveAt[0]},
		[]int64{30, 6, 1, 2})
	expect.Equal(t, "a step's weight in the average", commandOf(run).Training(&dataset.Prepared{}).Average(1),
		1-0x1p-20)
	content, err := run.TOML()
	expect.Success(t, err)
	expect.Contains(t, string(content), "steps = 600\n", "speedup = 20\n", "eval-every = 110\n", "save-at = [40]\n")
}

func TestASpeedupThatTheRunCannotFollowNamesTheNearest(t *testing.T) {
	stairs := config.Values{"steps": "300000", "lr-decay": "0.5", "lr-every": "60"}
	for message, with := range map[string]config.Values{
		"divide --lr-every 60; the nearest that the run can follow is --speedup 60": {"speedup": "50"},
		"is --speedup 20": {"speedup": "24"},
		"--steps 70; the nearest that the run can follow is --speedup 10": {"speedup": "20", "steps": "70"},
		"--save-at 7; the nearest that the run can follow is --speedup 1": {"speedup": "20", "save-at": "7"},
		"--method langevin alone": {"speedup": "2", "method": "momentum"},
	} {
		_, err := config.Parse(least.Override(stairs).Override(with))
		expect.Error(t, err, message)
	}
}
