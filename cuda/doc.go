// Package cuda runs models on an NVIDIA GPU, with data, weights and statistics resident on the card.
//
// It needs the build tag gpu. The driver and cuBLAS are loaded at run time, so the same binary
// also starts where there are none.
//
// A step is one captured graph that reads its batch and scalars from device memory, and the host waits once for a block
// of steps. An evaluation replays one chunk's graph. The builder asks each task for a way, which comes from the run's
// record, the cache or a trial. All ways read and write the plan's own buffers, so any mixture is valid. The cache is
// by card model, driver, cuBLAS, program version, precision and the task's shapes, and the first choice written stands
// for all. Once a script is compiled, package selfcheck compares it with the CPU device.
//
//   - The tiles, kernels/tiles*.cu, find an operand's value (i, k) at base[outer[i] + depth[k]], so one product serves
//     dense layers, patches, transposes and flipped filters. Padded images are copied into a frame of zeros. Sizes that
//     are no multiple of 4 take a slower form. 128x64/4 is a tile with its depth cut in four.
//   - A kernel hands its result to an outlet, which can add a residual branch and fill the next convolution's frame.
//   - Tensor cores round toward zero, so tiles sum short runs of the depth. For the gradient of a convolution with few
//     positions each run is one example, whose norm is then its squares, and with clipping that product runs twice.
//     With many positions each example's gradient is written out.
//   - The products for the weights wait in a queue, and those with one kernel share a launch.
//   - example_norms totals the norms, and clips by scaling each example's δ in place.
//   - finish adds up the gradient's slices, tallies the chunk, and updates if the norms showed the step to be finite.
//
// A new tile is a line in kernels/tiles_mma.cu and one in tiles.go. A new way is a type with the methods of way.
package cuda
