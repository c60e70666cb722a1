// Package hostmem says how much of the host's memory this process may use. Go cannot recover from an allocation that
// fails, so whoever is about to make a large one asks first.
package hostmem

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"
)

// headroom is the address space that is kept for small allocations, since Go's heap grows by 64 MiB at a time, and for
// the stacks of threads that have yet to start, at 8 MiB each.
var headroom = int64(80+8*runtime.GOMAXPROCS(0)) << 20

// physical is the lesser of the machine's memory and the cgroup's limit. Past it the kernel would kill the process
// without a message.
var physical = sync.OnceValue(func() int64 {
	limit := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := provider(); err == nil && bytes > 0 {
			limit = min(limit, bytes)
		}
	}
	return int64(limit)
})

// Limit is the most bytes that the process can have: the least of the machine's memory, the cgroup's limit, and what
// `ulimit -v` and `ulimit -d` leave at the start.
var Limit = sync.OnceValue(func() int64 { return min(physical(), measure().unmapped) })

type usage struct {
	resident int64
	unmapped int64 // bytes that the limits on the address space still allow
}

func measure() usage {
	var mapped, resident, data, other int64
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &mapped, &resident, &other, &other, &other, &data)
	page := int64(os.Getpagesize())
	u := usage{resident * page, math.MaxInt64 / 2}
	for resource, pages := range map[int]int64{unix.RLIMIT_AS: mapped, unix.RLIMIT_DATA: data} {
		if limit := (unix.Rlimit{}); unix.Getrlimit(resource, &limit) == nil && limit.Cur < math.MaxInt64/2 {
			u.unmapped = min(u.unmapped, max(0, int64(limit.Cur)-pages*page-headroom))
		}
	}
	return u
}

// Check fails unless that many more bytes fit beside what the process holds now. The error completes "… needs".
func Check(needed int64) error {
	left := func() int64 {
		u := measure()
		return max(0, min(physical()-u.resident, u.unmapped))
	}
	if needed < 1<<20 || needed <= left() { // the headroom covers small allocations
		return nil
	}
	debug.FreeOSMemory()
	if free := left(); needed > free {
		return fmt.Errorf("%d MB of memory, and this process may use only %d MB more", needed>>20+1, free>>20)
	}
	return nil
}

// CollectInTime sets Go's soft memory limit, so that garbage is collected before it outgrows what the process may still
// use. Call it after allocating outside Go's heap.
func CollectInTime() {
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	u := measure()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(heap.Sys-heap.HeapReleased) + min(physical()-u.resident, u.unmapped)/2)
	}
}
