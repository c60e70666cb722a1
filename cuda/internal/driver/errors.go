//go:build gpu

package driver

// #include <cuda.h>
import "C"

import (
	"errors"
	"fmt"

	"gorgonia.org/cu"
)

// ErrNoGPU is a driver without a card.
var ErrNoGPU = errors.New("the NVIDIA driver sees no GPU; check CUDA_VISIBLE_DEVICES, and that the job asked for one")

// Error is a result of the driver other than success.
type Error int

// ErrOutOfMemory is a full card.
const ErrOutOfMemory = Error(C.CUDA_ERROR_OUT_OF_MEMORY)

// advice says what to do about an error, where we know.
func (e Error) advice() string {
	switch e {
	case C.CUDA_ERROR_OUT_OF_MEMORY:
		return "the card is full; stop other jobs on it (nvidia-smi lists them), or choose another"
	case C.CUDA_ERROR_DEVICE_UNAVAILABLE:
		return "the card is busy or in exclusive mode; wait for the job that has it (nvidia-smi lists it), or choose " +
			"another"
	case C.CUDA_ERROR_STUB_LIBRARY:
		return "libcuda.so.1 is the toolkit's stub, not a driver; take the folder lib64/stubs off LD_LIBRARY_PATH, " +
			"and give a container --gpus all or --nv"
	case C.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
		return "libcuda.so.1 and the kernel's module differ in version; reboot after a driver update, " +
			"and keep other copies off LD_LIBRARY_PATH"
	case C.CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
		return "this card cannot use the toolkit's compat folder; take that off LD_LIBRARY_PATH"
	case C.CUDA_ERROR_SYSTEM_NOT_READY:
		return "a service of the driver, such as nvidia-fabricmanager, is not running; tell the machine's administrator"
	case C.CUDA_ERROR_NO_BINARY_FOR_GPU, C.CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
		return "update the NVIDIA driver"
	case C.CUDA_ERROR_ECC_UNCORRECTABLE, C.CUDA_ERROR_UNKNOWN:
		return "use another card, and tell the machine's administrator"
	case C.CUDA_ERROR_ILLEGAL_ADDRESS, C.CUDA_ERROR_ILLEGAL_INSTRUCTION, C.CUDA_ERROR_MISALIGNED_ADDRESS,
		C.CUDA_ERROR_LAUNCH_FAILED:
		return "run scripts/gpu-check on this card; GENBOUND_CUDA_KERNELS=products uses the plain kernels alone"
	}
	return ""
}

// Error has the driver's own name and words for the result, and what to do about it.
func (e Error) Error() string {
	text := fmt.Sprint("CUDA error ", int(e))
	var name, meaning *C.char
	C.cuGetErrorName(C.CUresult(e), &name)
	C.cuGetErrorString(C.CUresult(e), &meaning)
	if name != nil && meaning != nil { // the stub library gives neither
		text = fmt.Sprintf("%s (%s, %s)", C.GoString(meaning), C.GoString(name), text)
	}
	if advice := e.advice(); advice != "" {
		text += ": " + advice
	}
	return text
}

// Explain turns a result from package cu, which has no words for the newer ones, into an [Error].
func Explain(err error) error {
	if code := cu.Success; errors.As(err, &code) {
		return Error(code)
	}
	return err
}

func check(action string, result C.CUresult) error {
	if result == C.CUDA_SUCCESS {
		return nil
	}
	return fmt.Errorf("%s: %w", action, Error(result))
}
