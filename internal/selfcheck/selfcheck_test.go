package selfcheck

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"genbound/cpu"
	"genbound/internal/bench"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/plan"
)

// fakeCard is the CPU with other kernels, so that it rounds otherwise, and with a fault of the test's choice.
type fakeCard struct {
	follower
	winners func(layer *plan.Layer, winners []int32)
}

func (f fakeCard) ReadWinners(layer *plan.Layer, into []int32) error {
	err := f.follower.ReadWinners(layer, into)
	if f.winners != nil {
		f.winners(layer, into)
	}
	return err
}

func newFakeCard(tb testing.TB, kernels string, fault fakeCard) Card {
	tb.Helper()
	tb.Setenv("GENBOUND_CPU_KERNELS", kernels)
	device, err := cpu.New(0)
	expect.Success(tb, err)
	tb.Setenv("GENBOUND_CPU_KERNELS", "")
	return Card{Tolerance: 1e-4, Load: func(p *plan.Plan, chunk int) (Engine, error) {
		engine, err := plan.Load(device, p, chunk)
		fault.follower, _ = engine.(follower)
		return fault, err
	}}
}

func checkStep(tb testing.TB, card Card, spec network.Spec, batch int, seed uint64) error {
	tb.Helper()
	model, err := network.New(spec)
	expect.Success(tb, err)
	p := model.Plan()
	return Pass(card, p, plan.Pass{
		Batch:  plan.Batch{Count: batch, Drawn: true},
		Wanted: plan.Wanted{Norms: true, Gradient: 1},
	}, func(examples int) (Values, error) {
		return Values{p.Flatten(model.He(seed)), randomExamples(rand.New(rand.NewPCG(seed, 0)), p, examples, 1)}, nil
	})
}

var pooled = network.Spec{Layers: "pool:2:stride=1,conv:4:2:pad=1,pool:2,fc:6", Channels: 2, Height: 6, Width: 6,
	Classes: 3}

func TestOneWrongWinnerIsCaught(t *testing.T) {
	expect.Success(t, checkStep(t, newFakeCard(t, "portable", fakeCard{}), pooled, 5, 0))
	for _, kind := range []string{"pool", "conv"} {
		for figure, spoil := range map[string]func(int32) int32{
			"the response that won": func(winner int32) int32 { return 1 - min(winner, 1) }, // within the first window
			"the position that won": func(int32) int32 { return -1 },
		} {
			card := newFakeCard(t, "portable", fakeCard{winners: func(layer *plan.Layer, winners []int32) {
				if layer.Op.Traits().Kind == kind {
					winners[0] = spoil(winners[0])
				}
			}})
			expect.Error(t, checkStep(t, card, pooled, 5, 0), figure)
		}
	}
}

func TestNaNFromTheCardNeverPasses(t *testing.T) {
	for _, got := range [][]float64{{math.NaN(), 2}, {1, math.Inf(1)}, {1, 2.001}} {
		c := &comparison{limit: 1e-4}
		compare(c, "a figure", got, []float64{1, 2}, 0)
		expect.Error(t, c.mismatch, "a figure is")
	}
}

func TestWithLittleMemoryItTakesFewerExamples(t *testing.T) {
	for room, fits := range map[int]bool{5: true, 1: false} {
		sound, tried := newFakeCard(t, "portable", fakeCard{}), []int{}
		card := Card{Tolerance: sound.Tolerance, Load: func(p *plan.Plan, chunk int) (Engine, error) {
			if tried = append(tried, chunk); chunk > room {
				return nil, fmt.Errorf("%w here", plan.ErrMemory)
			}
			return sound.Load(p, chunk)
		}}
		err := checkStep(t, card, pooled, 16, 0)
		expect.Equal(t, "it fails for want of memory", errors.Is(err, plan.ErrMemory), !fits)
		expect.Equal(t, "examples", tried[:3], []int{16, 8, 4})
	}
}

// BenchmarkSelfCheck has the CPU stand in for the card too, so it is more than the host's part of a check.
func BenchmarkSelfCheck(b *testing.B) {
	for _, w := range bench.Workloads {
		b.Run(w.Name, func(b *testing.B) {
			spec, seed := w.Spec(), uint64(0)
			for card := newFakeCard(b, "", fakeCard{}); b.Loop(); seed++ {
				expect.Success(b, checkStep(b, card, spec, w.Batch, seed))
			}
		})
	}
}
