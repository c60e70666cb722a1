package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// stage is one kernel, cut into tasks. Each worker begins with its own run of them, so that it meets the same examples
// in kernel after kernel and finds them in its cache. It then helps with the other runs.
type stage struct {
	tasks  int64
	run    func(task, worker int)
	shares []share
	done   atomic.Int64
}

// share is a run of tasks, on a cache line of its own.
type share struct {
	next atomic.Int64
	end  int64
	_    [cacheLine - 16]byte
}

func newStage(tasks int, run func(task, worker int)) *stage {
	return &stage{tasks: int64(tasks), run: run}
}

// help runs tasks until none is left, and reports whether it found any.
func (s *stage) help(worker int) (helped bool) {
	for i := range s.shares {
		for own := &s.shares[(worker+i)%len(s.shares)]; own.next.Load() < own.end; {
			if task := own.next.Add(1) - 1; task < own.end {
				s.run(int(task), worker)
				s.done.Add(1)
				helped = true
			}
		}
	}
	return helped
}

// start makes all tasks available.
func (s *stage) start(threads int) {
	if s.shares == nil {
		s.shares = make([]share, min(int64(threads), s.tasks))
		for i := range s.shares {
			s.shares[i].end = int64(i+1) * s.tasks / int64(len(s.shares))
		}
	}
	s.done.Store(0)
	for i := range s.shares {
		s.shares[i].next.Store(int64(i) * s.tasks / int64(len(s.shares)))
	}
}

// crew is the caller, as worker 0, and helpers that poll for stages while a block of steps runs.
// Waking a parked thread for each kernel would cost more than the small kernels do.
type crew struct {
	current   atomic.Pointer[stage]
	dismissed atomic.Bool
	helpers   sync.WaitGroup
	threads   int
	stages    int // that have been started
}

func (c *crew) assemble(threads int) {
	c.threads = threads
	c.current.Store(newStage(0, nil))
	c.dismissed.Store(false)
	for worker := 1; worker < threads; worker++ {
		c.helpers.Go(func() {
			for idle := 0; !c.dismissed.Load(); idle++ {
				if c.current.Load().help(worker) {
					idle = 0
				}
				pause(idle)
			}
		})
	}
}

func (c *crew) dismiss() {
	c.dismissed.Store(true)
	c.helpers.Wait()
}

// run returns when every task of the stage is done.
func (c *crew) run(s *stage) {
	if c.stages++; s.tasks == 1 {
		s.run(0, 0)
		return
	}
	s.start(c.threads)
	c.current.Store(s)
	s.help(0)
	for idle := 0; s.done.Load() < s.tasks; idle++ {
		pause(idle)
	}
}

// pause gives way to other goroutines now and then, and to other processes after a long wait.
func pause(idle int) {
	switch {
	case idle > 1<<20:
		time.Sleep(50 * time.Microsecond)
	case idle%1024 == 1023:
		runtime.Gosched()
	}
}
