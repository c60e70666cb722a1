//go:build gpu

package cuda

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"gorgonia.org/cu"

	"genbound/cuda/internal/memo"
	"genbound/internal/plan"
)

// chooser keeps the way of each task for one run. It takes them from the run's record, from the cache, or from trials.
type chooser struct {
	hardware string
	setting  string             // all that the choices depend on, beside their tasks
	forced   string             // a value of GENBOUND_CUDA_KERNELS, which leaves no choice
	ways     map[string]string  // by task
	wrong    map[[2]string]bool // tasks and ways that failed their trial

	largestChunk int
	chosenRows   []int // the sizes of chunk for which ways have been chosen

	spent   time.Duration // on trials
	hurried bool          // a trial was cut short
}

// software names this build and the driver's.
var software = sync.OnceValue(func() string {
	version := ""
	if build, known := debug.ReadBuildInfo(); known {
		version = build.Main.Version
	}
	module, _ := os.ReadFile("/sys/module/nvidia/version") // finer than CUDA's version, where it can be read
	return fmt.Sprintf("genbound %s, kernels %.8x, driver %d %q", version, sha256.Sum256([]byte(fatBinary)),
		cu.Version(), module)
})

func newChooser(d *device, chunk int) *chooser {
	hardware := fmt.Sprintf("%s, sm_%d, %d multiprocessors", d.model, d.capability, d.multiprocessors)
	return &chooser{
		hardware: hardware, setting: fmt.Sprintf("%s; %s; %s", hardware, d.products, software()), forced: d.forced,
		ways: map[string]string{}, wrong: map[[2]string]bool{}, largestChunk: chunk,
	}
}

// rowsFor is the size of chunk for which a pass's ways are chosen. A last, smaller chunk uses the same ways, and so
// does a later pass of about that size: an evaluation mostly gets those of training.
func (c *chooser) rowsFor(pass *plan.Pass) int {
	rows := min(cmp.Or(pass.UsualCount, pass.Count), c.largestChunk)
	if at := slices.IndexFunc(c.chosenRows, func(known int) bool {
		return max(known, rows) <= 2*min(known, rows)
	}); at >= 0 {
		rows = c.chosenRows[at]
	} else {
		c.chosenRows = append(c.chosenRows, rows)
	}
	if pass.Direction != 0 {
		return max(2, rows&^1)
	}
	return rows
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

// choose returns the way for a task, which is the same at every call. If there is none yet, the task joins those that
// await a trial.
func (b *builder) choose(t task) way {
	switch {
	case b.err != nil:
		return noWay{}
	case b.forced != "":
		b.ways[t.name] = t.forcedTo(b.forced, b.device).String()
	case !t.servedBy(parseWay(b.ways[t.name]), b.device):
		entry, found := b.recall(t)
		if !found {
			b.await(t)
			return noWay{}
		}
		for _, name := range entry.Wrong {
			b.wrong[[2]string{t.name, name}] = true
		}
		b.ways[t.name] = entry.Way
	}
	return parseWay(b.ways[t.name])
}

// Cards of one model share the outcomes of their trials, but a card on which two ways disagreed keeps its own.
func (e *engine) sharedKey(t task) string { return e.setting + "; " + t.shape }
func (e *engine) ownKey(t task) string    { return e.sharedKey(t) + "; " + e.device.uuid }

func (e *engine) serves(t task) func(way string) bool {
	return func(name string) bool { return t.servedBy(parseWay(name), e.device) }
}

func (e *engine) recall(t task) (entry memo.Entry, found bool) {
	if entry, found = memo.Get(e.ownKey(t), e.serves(t)); found {
		return entry, true
	}
	return memo.Get(e.sharedKey(t), e.serves(t))
}

func (e *engine) remember(t task, entry memo.Entry) {
	key := e.sharedKey(t)
	if entry.Wrong != nil {
		key = e.ownKey(t)
	}
	memo.Put(key, entry, e.serves(t))
}
