//go:build gpu

package cuda

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"gorgonia.org/cu"

	"genbound/cuda/internal/driver"
	"genbound/internal/plan"
)

// Compute capabilities, as ten times the major number plus the minor.
const (
	oldestCapability = 70
	oldestForBLAS13  = 75 // cuBLAS 13 dropped Volta
	oldestWithTF32   = 80
)

// oldestDriver can load the embedded kernels.
const oldestDriver = 12000

// leastFreeBytes is the memory below which a card counts as full. Even the smallest run needs about that much.
const leastFreeBytes = 128 << 20

// sharedMemoryOptIn is CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, which package cu lacks.
const sharedMemoryOptIn = cu.DeviceAttribute(97)

type device struct {
	plan.IsDevice
	card               cu.Device
	name               string // cuda:N
	model, description string
	uuid               string
	locks              *cardLocks

	capability, multiprocessors int
	sharedBytes                 int // the most that a block may ask for

	blas     *driver.Library // nil: our own product
	products string          // says which
	tf32     bool
	forced   string // the way that GENBOUND_CUDA_KERNELS names

	unchecked bool                   // its engines skip the self-check
	failure   *atomic.Pointer[error] // of a self-check. No engine is loaded after one
}

func count() (int, error) {
	if err := driver.Load(); err != nil {
		return 0, err
	}
	if version := cu.Version(); version < oldestDriver {
		return 0, fmt.Errorf("the NVIDIA driver is for CUDA %d.%d; update it to one for CUDA 12 or later", version/1000,
			version%1000/10)
	}
	cards, err := cu.NumDevices()
	if err == nil && cards == 0 {
		err = driver.ErrNoGPU
	}
	return cards, driver.Explain(err)
}

func open(ordinal int, tf32 bool) (plan.Device, error) {
	cards, err := count()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= cards {
		return nil, fmt.Errorf("there is no GPU %d: the visible ones are numbered 0 to %d, within CUDA_VISIBLE_DEVICES",
			ordinal, cards-1)
	}
	d := &device{name: fmt.Sprintf("cuda:%d", ordinal), failure: &atomic.Pointer[error]{}}
	bytes, err := d.query(ordinal)
	if err != nil {
		return nil, fmt.Errorf("querying GPU %d: %w", ordinal, driver.Explain(err))
	}
	if d.capability < oldestCapability {
		return nil, fmt.Errorf("%s has compute capability %d.%d, and the kernels need %d.0 or later",
			d.model, d.capability/10, d.capability%10, oldestCapability/10)
	}
	if d.blas, d.products, err = findBLAS(d.capability); err != nil {
		return nil, err
	}
	if d.tf32 = tf32 && d.capability >= oldestWithTF32; d.tf32 {
		d.products += " with TF32"
	}
	d.description = fmt.Sprintf("%s (%s, sm_%d, %d MB, %s", d.name, d.model, d.capability, bytes>>20, d.products)
	if d.forced, err = forcedWay(); err != nil {
		return nil, err
	}
	if d.forced != "" {
		d.description += ", kernels: " + d.forced
	}
	d.description += ")"
	if err := d.checkUsable(); err != nil {
		return nil, err
	}
	return d, nil
}

// query reads the card's properties, and returns the size of its memory.
func (d *device) query(ordinal int) (bytes int64, err error) {
	if d.card, err = cu.GetDevice(ordinal); err != nil {
		return 0, err
	}
	if d.model, err = d.card.Name(); err != nil {
		return 0, err
	}
	uuid, err := d.card.UUID()
	if err != nil {
		return 0, err
	}
	d.uuid, d.locks = uuid.String(), locksOf(d.card)
	values, err := d.card.Attributes(cu.ComputeCapabilityMajor, cu.ComputeCapabilityMinor, cu.MultiprocessorCount,
		sharedMemoryOptIn)
	if err != nil {
		return 0, err
	}
	d.capability, d.multiprocessors, d.sharedBytes = 10*values[0]+values[1], values[2], values[3]
	return d.card.TotalMem()
}

// checkUsable makes a context, since only that shows whether another process has the card or its memory.
func (d *device) checkUsable() error {
	c := newContext(d)
	var free, total int64
	err := c.do(func() {
		c.try("asking for its free memory", func() (err error) { free, total, err = cu.MemInfo(); return err })
	})
	if err == nil && free < leastFreeBytes {
		err = fmt.Errorf("%w on %s: %d of %d MB are free; stop other jobs on the card, or choose another",
			plan.ErrMemory, d.name, free>>20, total>>20)
	}
	return errors.Join(err, c.close())
}

// newestBLAS is the last major version of cuBLAS that runs with a driver on a card.
func newestBLAS(driverVersion, capability int) int {
	if capability < oldestForBLAS13 {
		return 12
	}
	return min(13, driverVersion/1000)
}

// findBLAS returns the newest cuBLAS that the driver and the card can run, or nil, and says which products are in use.
func findBLAS(capability int) (library *driver.Library, description string, err error) {
	newest := newestBLAS(cu.Version(), capability)
	switch path := os.Getenv("GENBOUND_CUBLAS"); path {
	case "off":
		return nil, "fallback products: cuBLAS is switched off", nil
	case "":
		for major := newest; major >= 12 && library == nil; major-- {
			name := fmt.Sprintf("libcublas.so.%d", major)
			if library, err = driver.LoadBLAS(name); err != nil {
				library, _ = driver.LoadBLAS("/usr/local/cuda/lib64/" + name)
			}
		}
		if library == nil {
			versions := map[int]string{12: "12", 13: "12 or 13"}[newest]
			return nil, "fallback products: no cuBLAS " + versions + " was found; GENBOUND_CUBLAS can give its path",
				nil
		}
	default:
		if library, err = driver.LoadBLAS(path); err != nil {
			return nil, "",
				fmt.Errorf("GENBOUND_CUBLAS cannot be loaded (%w); set it to the path of libcublas.so, or to off", err)
		}
		if library.Major > newest && newest == 12 {
			return nil, "", fmt.Errorf("GENBOUND_CUBLAS is version %d, which this card or its driver cannot run; "+
				"set it to the path of libcublas.so.12, or to off", library.Major)
		}
	}
	return library, fmt.Sprintf("cuBLAS %d.%d.%d", library.Major, library.Minor, library.Patch), nil
}

func (d *device) String() string { return d.description }
