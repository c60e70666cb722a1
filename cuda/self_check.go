//go:build gpu

package cuda

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"genbound/cuda/internal/memo"
	"genbound/internal/plan"
	"genbound/internal/selfcheck"
)

// selfCheck compares a compiled script with the CPU device, unless this very card has passed with the same driver,
// build, network and ways. The trials cannot stand in for it, since they believe the plain way.
func (e *engine) selfCheck(script *plan.Script) error {
	if e.device.unchecked || e.isSpare {
		return nil
	}
	e.device.locks.checking.Lock()
	defer e.device.locks.checking.Unlock()
	err := e.checkScript(script)
	if mismatch := (*selfcheck.MismatchError)(nil); errors.As(err, &mismatch) {
		failure := fmt.Errorf("%w: %s (%s) disagrees with the CPU on this run's first step: %w. Use another card or "+
			"--device cpu, and please report this, with the output of scripts/gpu-check",
			plan.ErrDevice, e.device.name, e.device.model, mismatch)
		e.device.failure.Store(&failure)
		return e.do(func() { e.err = failure })
	}
	return err
}

func (e *engine) checkScript(script *plan.Script) error {
	var network strings.Builder
	for _, layer := range e.plan.Forward {
		fmt.Fprintf(&network, "%#v %v", layer.Op, []any{layer.Inputs, layer.In, layer.ReLU, layer.Pool(), layer.Frozen})
	}
	for _, action := range script.Actions {
		pass, isPass := action.(*plan.Pass)
		if !isPass || pass.Count == 0 {
			continue
		}
		kind := []any{e.rowsFor(pass), pass.Drawn, pass.Fill != nil, pass.Masked, pass.Norms, pass.Clip > 0,
			pass.Direction != 0, pass.Gradient != 0, pass.ToInput, pass.GivenDelta, pass.SkipForward, pass.Scaled,
			pass.Blurred != nil}
		if err := e.checkOnce([]any{network.String(), e.plan.Loss, e.ways, kind}, func() error {
			whole := *pass
			whole.Count, whole.UsualCount = min(pass.Count, e.chunk), cmp.Or(pass.UsualCount, pass.Count)
			return selfcheck.Pass(e.spareCard(e.chooser), e.plan, whole,
				func(examples int) (selfcheck.Values, error) { return e.ownValues(pass, examples) })
		}); err != nil {
			return err
		}
	}
	small := selfcheck.Small(script)
	if small == nil {
		return nil
	}
	return e.checkOnce(small, func() error {
		plainly := newChooser(e.device, e.chunk)
		plainly.forced = forceProducts
		return selfcheck.Script(e.spareCard(plainly), small, len(e.vectors)-1)
	})
}

// checkOnce does a check unless the cache says that its subject has passed on this card.
func (e *engine) checkOnce(subject any, check func() error) error {
	described, err := json.Marshal(subject)
	key := fmt.Sprintf("self-check; %s; %s; %s", e.device.uuid, e.setting, described)
	if err == nil && memo.HasPassed(key) {
		return nil
	}
	if failure := check(); failure != nil {
		return failure
	}
	if err == nil { // an infinite clipping norm has no JSON
		memo.Pass(key)
	}
	return nil
}

// ownValues reads the weights and the leading examples of a pass from the card.
func (e *engine) ownValues(pass *plan.Pass, examples int) (selfcheck.Values, error) {
	labels, weights := make([]int32, min(examples, e.sets[pass.Set].count)), make([]float32, e.plan.Size)
	images := make([]float32, len(labels)*e.plan.InputShape().Size())
	err := errors.Join(e.ReadVector(pass.Weights, weights), e.ReadImages(pass.Set, images),
		e.do(func() { read(e.gpuContext, labels, e.sets[pass.Set].labels) }))
	return selfcheck.Values{Weights: weights, Examples: selfcheck.NewExamples(e.plan, images, labels)}, err
}

// spareEngine is a second engine on a run's context, so that a check leaves the run's own arrays untouched.
type spareEngine struct{ *engine }

func (e *engine) spareCard(choices *chooser) selfcheck.Card {
	return selfcheck.Card{Tolerance: e.device.tolerance(), Load: func(p *plan.Plan, chunk int) (selfcheck.Engine,
		error) {
		var spare spareEngine
		if err := e.do(func() { spare.engine = newEngine(e.gpuContext, choices, p, chunk) }); err != nil {
			_ = spare.Close()
			return nil, err
		}
		spare.isSpare = true
		return spare, nil
	}}
}

// Close also forgives a lack of memory, since a check on fewer examples may fit.
func (s spareEngine) Close() error {
	return s.doAlone(func() {
		if s.free(&s.scope); errors.Is(s.err, plan.ErrMemory) {
			s.err = nil
		}
	})
}
