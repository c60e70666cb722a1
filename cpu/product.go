package cpu

// #include "jobs.h"
import "C"

import "unsafe"

const (
	// productRows is the height of a task: short, so that no thread waits long for the last.
	productRows = C.SPARSE_ROWS
	// packedFloats is how much of B a dense task packs: a quarter of a small L2 cache.
	packedFloats = 32 << 10
)

// addProduct appends the stages of a product. Tasks that follow each other share their panels, which a worker then
// packs only once, unless they are too deep to be packed whole.
func (p *program) addProduct(job *C.product_job) {
	panel, depth := p.kernels.panel(), min(int(job.depth), C.DEPTH_BLOCK)+p.kernels.lanes()
	panels := ceilDiv(int(job.columns), panel)
	most := min(ceilDiv(packedFloats, depth*panel), ceilDiv(panels, 2*p.threads))
	most = ceilDiv(panels, ceilDiv(ceilDiv(panels, most), p.threads)*p.threads) // as many for each thread
	if job.marks != nil {
		p.addKernel(C.MARK_NONZEROS, unsafe.Pointer(job), ceilDiv(int(job.rows), C.MARKS), 0)
		panel = p.kernels.sparsePanel()
		panels, most = ceilDiv(int(job.columns), panel), 1
	}
	across, block, isWhole := ceilDiv(panels, most), productRows, job.depth <= C.DEPTH_BLOCK
	if !isWhole {
		block = ceilDiv(p.blockSize(int(job.rows), across, productRows), C.TILE_ROWS) * C.TILE_ROWS
	}
	job.row_block, job.panel_block = long(block), long(most)
	p.scratchFloats = max(p.scratchFloats, depth*most*panel)
	down, held := ceilDiv(int(job.rows), block), make([][2]int, p.threads) // each worker's stage and panels
	p.stages = append(p.stages, newStage(across*down, func(task, worker int) {
		var kernel C.kernel = C.PRODUCT
		if wanted := [2]int{p.crew.stages, task / down}; held[worker] != wanted {
			held[worker] = wanted
		} else if isWhole {
			kernel = C.PACKED_PRODUCT
		}
		C.run_task(p.kernels.code, kernel, unsafe.Pointer(job), long(task), unsafe.Pointer(floats(p.scratch[worker])))
	}))
}

// skipZeros makes a product sparse, unless it is too narrow to gain.
func (p *program) skipZeros(job *C.product_job) {
	if int(job.columns) >= p.kernels.sparsePanel()/2 {
		job.marks = (*C.uint64_t)(unsafe.SliceData(p.marks))
	}
}
