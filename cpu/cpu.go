// Package cpu runs models on the processor's vector instructions and cores. It needs no system BLAS.
package cpu

// #cgo CFLAGS: -I${SRCDIR}/internal/kernels
// #include "jobs.h"
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	features "golang.org/x/sys/cpu"

	_ "genbound/cpu/internal/kernels" // which defines what jobs.h declares
	"genbound/internal/plan"
)

const maxThreads = 1024

type kernelSet struct {
	name string
	code *C.kernel_set
}

func (k kernelSet) lanes() int { return int(k.code.lanes) }
func (k kernelSet) panel() int { return int(k.code.panel) }

func (k kernelSet) sparsePanel() int { return C.SPARSE_VECTORS * k.lanes() }

// usableKernelSets lists the kernel sets that this processor can run, fastest first.
func usableKernelSets() []kernelSet {
	var sets []kernelSet
	if features.X86.HasAVX512F && features.X86.HasFMA && features.X86.HasBMI1 {
		sets = append(sets, kernelSet{"avx512", &C.avx512_kernels})
	}
	if features.X86.HasAVX2 && features.X86.HasFMA && features.X86.HasBMI1 {
		sets = append(sets, kernelSet{"avx2", &C.avx2_kernels})
	}
	return append(sets, kernelSet{"portable", &C.portable_kernels})
}

type device struct {
	plan.IsDevice
	kernels kernelSet
	threads int
}

// New returns the CPU as a device. Zero threads means as many as the process may use. Results do
// not depend on the number of threads.
//
// It takes the fastest kernel set that the processor has, unless the environment variable
// GENBOUND_CPU_KERNELS names one: avx512, avx2 or portable.
func New(threads int) (plan.Device, error) {
	if threads < 0 || threads > maxThreads {
		return nil, fmt.Errorf("the number of threads must be from 1 to %d, not %d", maxThreads, threads)
	}
	if threads == 0 {
		threads = allowedThreads()
	}
	wanted := os.Getenv("GENBOUND_CPU_KERNELS")
	var names []string
	for _, set := range usableKernelSets() {
		if wanted == "" || wanted == set.name {
			return &device{kernels: set, threads: threads}, nil
		}
		names = append(names, set.name)
	}
	return nil, fmt.Errorf("GENBOUND_CPU_KERNELS is %q, but this processor runs only %s", wanted,
		strings.Join(names, ", "))
}

// processors is read once, since [SpareProcessors] changes what the runtime says.
var processors = runtime.GOMAXPROCS(0)

// allowedThreads follows the affinity mask and cgroup quota, through the runtime, and Slurm's grant.
func allowedThreads() int {
	threads := min(processors, maxThreads)
	if granted, err := strconv.Atoi(os.Getenv("SLURM_CPUS_PER_TASK")); err == nil && granted > 0 {
		threads = min(threads, granted)
	}
	return threads
}

// SpareProcessors raises GOMAXPROCS a little above the number of cores, which makes a step about a tenth faster. With
// none to spare, Go takes a thread's processor away during each kernel, and wakes another thread that finds no work.
func SpareProcessors() { runtime.GOMAXPROCS(processors + 2) }

func (d *device) String() string {
	return fmt.Sprintf("cpu (%s kernels, threads: %d)", d.kernels.name, d.threads)
}

// Threads tells genbound's own packages that this device is the CPU, and how much of it.
func (d *device) Threads() int { return d.threads }
