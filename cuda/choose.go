//go:build gpu

package cuda

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"gorgonia.org/cu"

	"genbound/cuda/internal/memo"
	"genbound/internal/plan"
)

// chooser keeps the way of each task for one engine. It takes them from the run's record, from the cache, or from
// trials.
type chooser struct {
	hardware string
	setting  string             // all that the choices depend on, beside their tasks
	ways     map[string]string  // by task
	wrong    map[[2]string]bool // tasks and ways that failed their trial

	rig     *trialRig // while a script is being compiled
	spent   time.Duration
	hurried bool // a trial was cut short
}

// software names this build and the driver's.
var software = sync.OnceValue(func() string {
	version := ""
	if build, known := debug.ReadBuildInfo(); known {
		version = build.Main.Version
	}
	module, _ := os.ReadFile("/sys/module/nvidia/version") // finer than CUDA's version, where it can be read
	return fmt.Sprintf("genbound %s, kernels %.8x, driver %d %q", version, sha256.Sum256([]byte(fatBinary)), cu.Version(),
		module)
})

func newChooser(d *device, p *plan.Plan) *chooser {
	c := &chooser{
		hardware: fmt.Sprintf("%s, sm_%d, %d multiprocessors", d.model, d.capability, d.multiprocessors),
		ways:     map[string]string{}, wrong: map[[2]string]bool{},
	}
	c.setting = fmt.Sprintf("%s; %s; %s;", c.hardware, d.products, software())
	for _, layer := range p.Forward {
		c.setting += fmt.Sprintf(" %v", *layer)
	}
	return c
}

func (c *chooser) Choices() *plan.Choices {
	return &plan.Choices{Hardware: c.hardware, Ways: maps.Clone(c.ways)}
}

// adopt takes over earlier choices, and reports whether any differs from one that has been made.
func (c *chooser) adopt(earlier *plan.Choices) (changed bool) {
	if earlier == nil || earlier.Hardware != c.hardware {
		return false
	}
	for task, name := range earlier.Ways {
		if !c.wrong[[2]string{task, name}] {
			changed = changed || c.ways[task] != "" && c.ways[task] != name
			c.ways[task] = name
		}
	}
	return changed
}

// choose returns the way for a task, which is the same at every call.
func (b *builder) choose(t task) way {
	serves := func(name string) bool { return t.servedBy(parseWay(name), b.device) }
	switch {
	case b.err != nil:
		return plainWay{}
	case b.device.forced != "":
		b.ways[t.name] = t.forced(b.device).String()
	case !serves(b.ways[t.name]):
		key := b.setting + "; " + t.name
		entry, found := memo.Get(key, serves)
		if !found {
			entry = b.trial(t)
			if b.err == nil {
				entry = memo.Put(key, entry, serves)
			}
		}
		for _, name := range entry.Wrong {
			b.wrong[[2]string{t.name, name}] = true
		}
		b.ways[t.name] = entry.Way
	}
	return parseWay(b.ways[t.name])
}
