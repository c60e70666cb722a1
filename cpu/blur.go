package cpu

// #include "jobs.h"
import "C"

import (
	"math"
	"unsafe"

	"genbound/internal/plan"
)

// blurRoom is what a [plan.BlurredLoss] keeps for each row of a chunk.
type blurRoom struct {
	variances []float32 // b²/v, less the bias's part
	pulls     []float32 // 2v·∂loss/∂b²
}

func (p *program) blurJob(chunk plan.Chunk, block int) *C.blur_job {
	if p.blur.pulls == nil {
		p.blur = blurRoom{allocate[float32](&p.arena, p.chunk), allocate[float32](&p.arena, p.chunk)}
	}
	h := p.buffers[p.plan.Head().Input()]
	return &C.blur_job{
		rows: long(chunk.Rows), width: long(h.width), stride: long(h.stride), block: long(block), h: floats(h.values),
		deviation: p.parameter(chunk.Blurred.Deviation, p.plan.Head().Weight),
		variances: floats(p.blur.variances), pulls: floats(p.blur.pulls),
	}
}

func (p *program) addBlurRows(chunk plan.Chunk) {
	block := p.blockSize(chunk.Rows, 1, 16)
	p.addKernel(C.BLUR_ROWS, unsafe.Pointer(p.blurJob(chunk, block)), ceilDiv(chunk.Rows, block), 0)
}

// biasVariance is the part of b²/v that the last layer's bias gives.
func (p *program) biasVariance(blurred *plan.BlurredLoss) float64 {
	if head := p.plan.Head(); head.HasBias() {
		deviation := float64(p.vectors[blurred.Deviation][head.Bias])
		return deviation * deviation
	}
	return 0
}

// blurredLoss also fills delta for the last logits, and notes the row's pull.
func (p *program) blurredLoss(blurred *plan.BlurredLoss, row int, z []float32, label, best int,
	delta []float32) float64 {
	remaining := float64(p.scalars[plan.RootRemaining]) * float64(p.scalars[plan.RootRemaining])
	variance := remaining*(float64(p.blur.variances[row])+p.biasVariance(blurred)) + plan.LeastBlurred
	sharpness, floor := 1/(blurred.Temperature*math.Sqrt(variance)), math.Exp(-float64(p.scalars[plan.NatsPerError]))
	skipped := len(z) - len(delta) // classes that get no δ
	var own, others, along float64
	for class, logit := range z {
		odds := math.Exp(sharpness * (float64(logit) - float64(z[best])))
		if class >= skipped {
			delta[class-skipped] = float32(odds)
		}
		if class == label {
			own = odds
		} else {
			others, along = others+odds, along+odds*(float64(logit)-float64(z[label]))
		}
	}
	right := (1 - floor) * own / (own + others)
	factor := sharpness * right / (floor + right) / (own + others)
	for i := range delta {
		if delta[i] *= float32(factor); i+skipped == label {
			delta[i] = float32(-factor * others)
		}
	}
	p.blur.pulls[row] = float32(-remaining * factor * along / variance)
	return -math.Log(floor + right)
}

// addSlopes fills [plan.BlurredLoss.Slopes].
func (p *program) addSlopes(chunk plan.Chunk) {
	head, lanes := p.plan.Head(), p.kernels.lanes()
	block := lanes * p.blockSize(ceilDiv(head.FanIn(), lanes), 1, 4)
	job := p.blurJob(chunk, block)
	job.out, job.weight = p.parameter(chunk.Blurred.Slopes, head.Weight), 1/C.float(chunk.Count)
	job.accumulate = flag(chunk.First > 0)
	p.addKernel(C.BLUR_COLUMNS, unsafe.Pointer(job), ceilDiv(head.FanIn(), block), block)
	if !head.HasBias() {
		return
	}
	p.addSerial(func() {
		sum, slope := 0.0, &p.vectors[chunk.Blurred.Slopes][head.Bias]
		for _, pull := range p.blur.pulls[:chunk.Rows] {
			sum += float64(pull)
		}
		if chunk.First == 0 {
			*slope = 0
		}
		*slope += float32(sum * p.biasVariance(chunk.Blurred) / float64(chunk.Count))
	})
}

func (p *program) Blur(pullback plan.Pullback, chunk plan.Chunk) {
	block := p.blockSize(chunk.Rows, 1, 16)
	job := p.blurJob(chunk, block)
	job.out = p.buffer(pullback.Result)
	p.addKernel(C.BLUR_BACKWARD, unsafe.Pointer(job), ceilDiv(chunk.Rows, block), 0)
}
