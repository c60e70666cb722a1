package train

import (
	"bytes"
	"math"
	"testing"

	"genbound/internal/config"
	"genbound/internal/expect"
)

func init() { config.Register(NewCommand) }

func commandOf(s *config.Settings) *Command { return s.Command.(*Command) }

var least = config.Values{"out": "o", "batch": "10", "steps": "3e5", "lr": "0.01", "sigma": "0.5"}

var sizes = config.Sizes{Train: 20, Test: 5, Weights: 400}

func parse(t *testing.T, with config.Values) *config.Settings {
	t.Helper()
	run, err := config.Parse(least.Override(with))
	expect.Success(t, err)
	return run.Draft()
}

func TestSchedules(t *testing.T) {
	decay := config.Values{"lr-decay": "0.5", "lr-every": "60", "lr-min": "0.002"}
	run := parse(t, decay)
	for step, want := range map[int64]float64{1: 0.01, 59: 0.01, 60: 0.005, 119: 0.005, 120: 0.0025, 180: 0.002,
		1 << 50: 0.002} {
		expect.Equal(t, "γ", commandOf(run).RateAt(step), want)
	}
	expect.Equal(t, "steps", run.Steps, 300000)
	expect.Equal(t, "constant σ", commandOf(run).SigmaAt(60), 0.5)
	expect.Equal(t, "σ by ratio", commandOf(parse(t, decay.Override(config.Values{"sigma-ratio": "0.2"}))).SigmaAt(60),
		0.001)
	expect.Near(t, "σ by β", commandOf(parse(t, decay.Override(config.Values{"beta": "8"}))).SigmaAt(60),
		2*math.Sqrt(0.005/8), 1e-15)

	own := decay.Override(config.Values{"sigma": "0.5", "sigma-decay": "0.25", "sigma-every": "100",
		"sigma-min": "0.1"})
	run = parse(t, own)
	expect.Equal(t, "σ with its own decay", []float64{commandOf(run).SigmaAt(99), commandOf(run).SigmaAt(100),
		commandOf(run).SigmaAt(200)}, []float64{0.5, 0.125, 0.1})
	expect.Equal(t, "σ after a noise flag replaced it",
		commandOf(parse(t, own.Override(config.Values{"sigma-ratio": "2"}))).SigmaAt(100), 0.01)

	for want, with := range map[float64]config.Values{20 * 0.005 * 3: {}, 2 * 0.005 * 3: {"relaxed": "true"},
		2 * 20 * 0.01 * 3 / 10: {"noise": "laplace"}} {
		run = parse(t, decay.Override(config.Values{"sigma": "auto", "clip": "3"}).Override(with))
		expect.Success(t, run.Fit(sizes))
		expect.Near(t, "σ by auto", commandOf(run).SigmaAt(60), want, 1e-15)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for message, with := range map[string]config.Values{
		`--lr must be a number of at least 0`: {"lr": "-1"},
		`not "NaN"`:                           {"sigma": "NaN"},
		`not "inf"`:                           {"clip": "inf"},
		`not "0,01"`:                          {"lr": "0,01"},
		`--clip must be a number above 0`:     {"clip": "0"},
		`--corrupt must be a number`:          {"corrupt": "50"},
		`to 2147483647, or full`:              {"batch": "0"},
		`--steps must be a whole number`:      {"steps": "1.5"},
		`--seed must be a whole number`:       {"seed": "-1"},
		`--normalize must be standard or`:     {"normalize": "whiten"},
		`--device must be auto`:               {"device": "gpu"},
		`--out needs a value`:                 {"out": ""},
		`--sigma and --beta each set`:         {"sigma": "1", "beta": "1"},
		`train needs --lr-every`:              {"lr-decay": "0.9"},
		`--lr-min means nothing`:              {"lr-min": "0.001"},
		`is above --lr`: {"lr-decay": "0.9", "lr-every": "5",
			"lr-min": "1"},
		`--lr-every means nothing`:                                   {"lr-every": "5"},
		`--momentum means nothing without --method momentum`:         {"momentum": "0.5"},
		`--entropy-lr means nothing`:                                 {"method": "nesterov", "entropy-lr": "1"},
		`needs --entropy-inner-steps, --entropy-alpha, --entropy-lr`: {"method": "entropy", "entropy-scope": "1"},
		`--sigma-decay means nothing`: {"beta": "1", "sigma-decay": "0.5",
			"sigma-every": "2"},
		`train needs --sigma-every`: {"sigma-decay": "0.5"},
		`is above --sigma`: {"sigma-decay": "0.5", "sigma-every": "2",
			"sigma-min": "1"},
		`--sigma auto needs --clip`: {"sigma": "auto"},
		`with any σ`: {"sigma": "auto", "clip": "51",
			"noise": "laplace"},
		`needs Gaussian noise`:          {"relaxed": "true", "noise": "laplace"},
		`--noise laplace means nothing`: {"sigma": "0", "noise": "laplace"},
		`--init prior is`:               {"init": "prior", "beta": "1"},
		`--init-seed means nothing`:     {"init": "w.safetensors", "init-seed": "1"},
		`--save-at 300001 is past`:      {"save-at": "0, 300001"},
		`--save-at must be`:             {"save-at": "1,,2"},
		`starts past the last`:          {"average": "from:300001"},
		`not "ema:1"`:                   {"average": "ema:1"},
		`not "mean:"`:                   {"average": "mean:"},
		`not "all:5"`:                   {"probe": "all:5"},
		`--probe must be batch`:         {"probe": "0"},
	} {
		_, err := config.Parse(least.Override(with))
		expect.Error(t, err, message)
	}
	_, err := config.Parse(config.Values{"lr": "1"})
	expect.Error(t, err, "--batch, --steps, --out, one of --sigma", new(Command).About().Example)

	for message, with := range map[string]config.Values{
		"--batch 21 is larger than the n = 20": {"batch": "21"},
		"--n 21 is more than the 20":           {"n": "21"},
		"--relaxed is a form":                  {"relaxed": "true", "n": "10"},
		"no condition to meet":                 {"sigma": "auto", "clip": "1", "batch": "full"},
		"lower --batch to 9":                   {"sigma": "auto", "clip": "1", "n": "19"},
		"--probe 21 is more":                   {"probe": "21"},
		"--probe test:6 is more":               {"probe": "test:6"},
		"beyond float32":                       {"beta": "1e-300"},
	} {
		expect.Error(t, parse(t, with).Fit(sizes), message)
	}
}

func TestTOMLRoundTrip(t *testing.T) {
	run := parse(t, config.Values{
		"data": "a \"b\" 'c'\\\n= é", "batch": "full", "lr": "0.1234567890123456789", "sigma-ratio": "1e-30",
		"seed": "9223372036854775807", "relaxed": "false", "clip": "2",
		"method": "nesterov", "save-at": "7,0,7", "probe": "test:3", "binary": "true", "data-seed": "4",
	})
	expect.Success(t, run.Fit(sizes))
	content, err := run.TOML()
	expect.Success(t, err)
	table, err := config.DecodeTable("config.toml", bytes.NewReader(content))
	expect.Success(t, err)
	values, err := table.Settings()
	expect.Success(t, err)
	expect.Equal(t, "keys that must be absent",
		values.Present([]string{"out", "sigma", "lr-decay", "entropy-lr", "init-seed"}), []string{})
	again, err := config.Parse(values.Override(config.Values{"out": "o"}))
	expect.Success(t, err)
	expect.Success(t, again.Fit(sizes))
	expect.Contains(t, string(content), "momentum = 0.9", "save-at = [0, 7]", "n = 20")
	again.Given, again.NormalizeGiven = run.Given, false
	expect.Equal(t, "settings", again.Command, run.Command)
}

func TestFittingADraftLeavesTheRequestAlone(t *testing.T) {
	request, err := config.Parse(least.Override(config.Values{"batch": "full"}))
	expect.Success(t, err)
	draft := request.Draft()
	expect.Success(t, draft.Fit(sizes))
	expect.Equal(t, "n and the batch", []int64{draft.N, draft.Batch, request.N, request.Batch}, []int64{20, 20, 0, 0})
}
