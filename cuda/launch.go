//go:build gpu

package cuda

import (
	_ "embed"
	"fmt"
	"math"
	"reflect"
	"sync"
	"unsafe"

	"gorgonia.org/cu"

	"genbound/cuda/internal/driver"
)

//go:embed kernels/module.fatbin
var fatBinary string

// modules are the kernels on each card. Like the cards' contexts, they are kept until the process ends.
var modules = struct {
	sync.Mutex
	of map[cu.Device]cu.Module
}{of: map[cu.Device]cu.Module{}}

// loadModule needs the card's context to be current.
func loadModule(card cu.Device) (module cu.Module, err error) {
	modules.Lock()
	defer modules.Unlock()
	module, loaded := modules.of[card]
	if !loaded {
		if module, err = cu.LoadData(fatBinary); err == nil {
			modules.of[card] = module
		}
	}
	return module, err
}

// As in kernels/common.cu.
const (
	blockThreads = 256
	warpThreads  = 32
	blockWarps   = blockThreads / warpThreads
)

// grid is the blocks of a launch, and the dynamic shared memory of each.
type grid struct{ x, y, sharedBytes int }

func blocks(count int) grid  { return grid{x: count, y: 1} }
func threads(count int) grid { return blocks(ceilDiv(count, blockThreads)) }
func warps(count int) grid   { return threads(count * warpThreads) }

// packWidth is how many values a thread loads at once, given the sizes and offsets that they must divide.
func packWidth(sizes ...int) int {
	for _, size := range sizes {
		if size%4 != 0 {
			return 1
		}
	}
	return 4
}

// enqueue launches a kernel. Go's int and bool are the kernel's int, and float64 its double. The last argument may be a
// struct.
func (c *gpuContext) enqueue(kernel string, g grid, arguments ...any) {
	c.try("launching "+kernel, func() error {
		words, err := pack(arguments)
		if err != nil {
			return err
		}
		pointers := make([]unsafe.Pointer, len(words))
		for i := range words {
			pointers[i] = unsafe.Pointer(&words[i])
		}
		function, err := c.module.Function(kernel)
		if err == nil && g.sharedBytes > 0 {
			err = allowShared(function, g.sharedBytes)
		}
		if err != nil {
			return err
		}
		return function.Launch(g.x, g.y, 1, blockThreads, 1, 1, g.sharedBytes, c.stream, pointers)
	})
}

// sharedLimits are the dynamic shared memory that each kernel may have. They only rise, since earlier graphs rely on
// them.
var sharedLimits = struct {
	sync.Mutex
	of map[cu.Function]int
}{of: map[cu.Function]int{}}

func allowShared(function cu.Function, bytes int) error {
	sharedLimits.Lock()
	defer sharedLimits.Unlock()
	sharedLimits.of[function] = max(sharedLimits.of[function], bytes)
	return driver.AllowSharedMemory(function, sharedLimits.of[function])
}

// pack lays arguments out as package cu takes them. It copies 8 bytes for each into one array, so a struct
// that comes last can go as several.
func pack(arguments []any) (words []uint64, err error) {
	for i, argument := range arguments {
		switch value := argument.(type) {
		case cu.DevicePtr:
			words = append(words, uint64(value))
		case uint64:
			words = append(words, value)
		case float64:
			words = append(words, math.Float64bits(value))
		case bool:
			words = append(words, uint64(flag(value)))
		case int:
			if value != int(int32(value)) {
				return nil, fmt.Errorf("argument %d, %d, does not fit in 32 bits", i, value)
			}
			words = append(words, uint64(uint32(value)))
		default:
			fields := reflect.ValueOf(argument)
			if fields.Kind() != reflect.Struct || i < len(arguments)-1 {
				return nil, fmt.Errorf("argument %d has type %T", i, argument)
			}
			words = append(words, make([]uint64, ceilDiv(int(fields.Type().Size()), 8))...)
			reflect.NewAt(fields.Type(), unsafe.Pointer(&words[i])).Elem().Set(fields)
		}
	}
	return words, nil
}

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}
