//go:build gpu

package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"gorgonia.org/cu"

	"genbound/cuda/internal/driver"
	"genbound/internal/plan"
)

// blasWorkspace is the size that cuBLAS recommends for the newest cards.
const blasWorkspace = 32 << 20

// gpuContext is a card's primary context with a stream of our own, on an OS thread of its own:
// the driver keeps the current context for each thread.
//
// Its methods other than do, doAlone and close must be called inside do. They keep the first error and skip
// all work after it, so that callers read straight through.
type gpuContext struct {
	device *device
	calls  chan func()
	err    error
	own    scope

	stream    cu.Stream
	done      cu.Event // on which the thread sleeps, where it would spin on the stream
	module    cu.Module
	blas      *driver.BLAS // nil until a product needs it
	allocated int
}

func newContext(d *device) *gpuContext {
	c := &gpuContext{device: d, calls: make(chan func())}
	c.own.gpuContext = c
	go func() {
		runtime.LockOSThread() // never unlocked: the thread ends with the context
		for call := range c.calls {
			call()
		}
	}()
	_ = c.do(c.start) // the error sticks
	return c
}

func (c *gpuContext) start() {
	// The context is kept until the process ends: making it again takes the driver up to a second.
	c.try("creating a context", func() error {
		primary, err := c.device.card.RetainPrimaryCtx()
		if err != nil {
			return err
		}
		return cu.SetCurrentContext(primary)
	})
	c.try("loading the kernels", func() (err error) { c.module, err = loadModule(c.device.card); return err })
	c.own.acquire("creating a stream", func() (err error) { c.stream, err = cu.MakeStream(cu.NonBlocking); return err },
		func() error { return c.stream.Destroy() })
	c.done = c.own.newEvent(cu.BlockingSyncEvent | cu.DisableTiming)
}

// startBLAS is put off until a product needs it, since cuBLAS is slow to start and often loses to the tiles.
func (c *gpuContext) startBLAS() {
	if c.blas != nil {
		return
	}
	workspace := c.own.allocate(blasWorkspace)
	c.own.acquire("using cuBLAS (GENBOUND_CUBLAS=off does without it)",
		func() (err error) {
			c.blas, err = c.device.blas.Start(c.stream, workspace, blasWorkspace, c.device.tf32)
			return err
		},
		func() error { return c.blas.Stop() })
}

// cardLocks order the runs of this process on one card.
type cardLocks struct {
	// inUse is held for reading by all work, and for writing by work that the other runs must keep out of.
	inUse sync.RWMutex
	// checking is held during a self-check, so that runs which start together need only one.
	checking sync.Mutex
}

var locksByCard sync.Map

func locksOf(card cu.Device) *cardLocks {
	locks, _ := locksByCard.LoadOrStore(card, &cardLocks{})
	return locks.(*cardLocks)
}

// do runs work on the context's thread, and returns the context's first error.
func (c *gpuContext) do(work func()) error { return c.doHolding(c.device.locks.inUse.RLocker(), work) }

// doAlone is do while the card's other runs pause. Their calls would spoil a capture and their kernels a timing, and
// each release of memory would wait for them.
func (c *gpuContext) doAlone(work func()) error { return c.doHolding(&c.device.locks.inUse, work) }

func (c *gpuContext) doHolding(lock sync.Locker, work func()) error {
	lock.Lock()
	defer lock.Unlock()
	done := make(chan struct{})
	c.calls <- func() {
		work()
		close(done)
	}
	<-done
	return c.err
}

// close frees everything.
func (c *gpuContext) close() (err error) {
	failure := c.doAlone(func() { err = c.own.release() })
	close(c.calls)
	if failure != nil { // already reported, and the cause of any error here
		return nil
	}
	return err
}

func (c *gpuContext) try(action string, call func() error) {
	if c.err != nil {
		return
	}
	switch err := driver.Explain(call()); {
	case errors.Is(err, driver.ErrOutOfMemory):
		c.err = fmt.Errorf("%w on %s when %s: %s", plan.ErrMemory, c.device.name, action, c.describeMemory(err))
	case err != nil:
		c.err = fmt.Errorf("%w: %s: %s: %w", plan.ErrDevice, c.device.name, action, err)
	}
}

func (c *gpuContext) describeMemory(cause error) string {
	free, total, err := cu.MemInfo()
	if err != nil { // there was no room even for a context
		return cause.Error()
	}
	return fmt.Sprintf("the run holds %d MB, and %d of %d MB are free; "+
		"stop other jobs on the card, choose a smaller model or --n, or use --device cpu", c.allocated>>20, free>>20,
		total>>20)
}

// wait returns once the stream's work is done.
func (c *gpuContext) wait(action string) { c.try(action, c.stream.Synchronize) }

// sleep is wait for work that takes long. It leaves the core to others, and wakes a little later.
func (c *gpuContext) sleep(action string) {
	c.try(action, func() error { return c.done.Record(c.stream) })
	c.try(action, c.done.Synchronize)
}

// scope is resources of a context that are released together.
type scope struct {
	*gpuContext
	cleanups []func() error
}

// acquire is try for a resource, which release will give back.
func (s *scope) acquire(action string, call, release func() error) {
	s.try(action, call)
	if s.err == nil {
		s.cleanups = append(s.cleanups, release)
	}
}

// release gives everything back, newest first.
func (s *scope) release() (err error) {
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, driver.Explain(cleanup()))
	}
	s.cleanups = nil
	return err
}

// free releases a scope in the middle of a run, once the work that may use it is done.
func (c *gpuContext) free(s *scope) {
	err := errors.Join(c.stream.Synchronize(), s.release()) // also after an error, which may yet be forgiven
	c.try("freeing memory", func() error { return err })
}

func (s *scope) newEvent(flags cu.EventFlags) (event cu.Event) {
	s.acquire("creating an event", func() (err error) { event, err = cu.MakeEvent(flags); return err },
		func() error { return cu.DestroyEvent(&event) })
	return event
}

// capture records launches as a graph, without running them.
func (s *scope) capture(launches []func()) (graph driver.Graph) {
	var failure error
	s.acquire("capturing a step", func() (err error) {
		graph, err = driver.Capture(s.stream, func() error {
			for _, launch := range launches {
				launch()
			}
			failure = s.err
			return failure
		})
		return err
	}, func() error { return graph.Destroy() })
	if failure != nil { // it says more than the capture's error
		s.err = failure
	}
	return graph
}
