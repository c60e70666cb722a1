package cuda

import "genbound/internal/plan"

// Count returns the number of visible GPUs, or an error that says why there is none.
func Count() (int, error) { return count() }

// New returns a GPU as a device, or an error if it is busy or full. Ordinals count from 0 within CUDA_VISIBLE_DEVICES.
//
// On a model's first use, the card times its kernels for a few seconds and keeps the fastest in the user's cache
// folder; any warning about that goes to standard error. It then compares the run's first step with the CPU, and
// setting a run up fails if they disagree. One of the candidates is cuBLAS 13 or 12 where it is found,
// which the device's String says. The environment variable GENBOUND_CUBLAS gives the library's path, or "off".
func New(ordinal int) (plan.Device, error) { return open(ordinal, false) }

// NewTF32 is [New] with leave to round the factors of products to TF32's 11 bits. The device's String
// says "TF32" if the card can.
func NewTF32(ordinal int) (plan.Device, error) { return open(ordinal, true) }
