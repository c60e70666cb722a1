//go:build gpu

// Package driver loads the NVIDIA driver and cuBLAS at run time, and adds the calls that
// gorgonia.org/cu lacks.
package driver

/*
#cgo LDFLAGS: -L${SRCDIR}/nolib -ldl
#include <cuda.h>
const char *load_driver(CUresult *initialised);
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"gorgonia.org/cu"
)

// Load opens and initialises the driver, once. Package cu works only after it.
var Load = sync.OnceValue(func() error {
	runtime.LockOSThread() // dlerror's text belongs to the thread
	defer runtime.UnlockOSThread()
	var initialised C.CUresult
	if reason := C.load_driver(&initialised); reason != nil {
		return fmt.Errorf("no NVIDIA driver was found (%s); a container needs --gpus all or --nv", C.GoString(reason))
	}
	if initialised == C.CUDA_ERROR_NO_DEVICE {
		return ErrNoGPU
	}
	return check("starting the NVIDIA driver", initialised)
})

func handle(stream cu.Stream) C.CUstream { return C.CUstream(unsafe.Pointer(stream.C())) }

// AllocatePinned returns page-locked memory, the only kind that asynchronous copies may be given.
// Free it with [cu.MemFreeHost].
func AllocatePinned(bytes int) (unsafe.Pointer, error) {
	var memory unsafe.Pointer
	err := check("allocating pinned memory", C.cuMemHostAlloc(&memory, C.size_t(bytes), 0))
	return memory, err
}

// AllowSharedMemory lets a kernel's blocks have more than 48 KB of shared memory.
func AllowSharedMemory(kernel cu.Function, bytes int) error {
	function := *(*C.CUfunction)(unsafe.Pointer(&kernel)) // its only field
	return check("raising the limit on shared memory",
		C.cuFuncSetAttribute(function, C.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, C.int(bytes)))
}

// Graph is work captured from a stream, to be replayed with one call.
type Graph struct{ executable C.CUgraphExec }

// Capture records what enqueue puts on the stream, without running it.
func Capture(stream cu.Stream, enqueue func() error) (Graph, error) {
	// Relaxed, since cuBLAS may load its kernels on their first use.
	if err := check("starting a capture",
		C.cuStreamBeginCapture(handle(stream), C.CU_STREAM_CAPTURE_MODE_RELAXED)); err != nil {
		return Graph{}, err
	}
	var captured C.CUgraph
	err := errors.Join(enqueue(), check("ending a capture", C.cuStreamEndCapture(handle(stream), &captured)))
	if captured != nil {
		defer C.cuGraphDestroy(captured)
	}
	var executable C.CUgraphExec
	if err == nil {
		err = check("instantiating a graph", C.cuGraphInstantiateWithFlags(&executable, captured, 0))
	}
	return Graph{executable}, err
}

// Launch enqueues one replay.
func (g Graph) Launch(stream cu.Stream) error {
	return check("launching a graph", C.cuGraphLaunch(g.executable, handle(stream)))
}

// Destroy frees the graph.
func (g Graph) Destroy() error {
	return check("destroying a graph", C.cuGraphExecDestroy(g.executable))
}
