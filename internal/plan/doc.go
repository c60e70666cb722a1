// Package plan is the contract between a compiled model and the devices that run it.
//
// A [Plan] lists the kernels for one example; a device runs them on a chunk of examples at once.
// A [Script] strings passes and vector updates into a step, and [Script.Calls] puts the kernels
// of that step in order, once for all devices.
//
// A graph describes one example, so no layer can mix examples. Gorgonia's machines are too slow to train with, so
// package autodiff lowers each node to a [Layer], and each weight gradient to a pair (δ, x). That plan already runs.
// [Plan.Fuse] then folds a ReLU and a max-pool into the layer before them. A device finds each layer's kernel in its
// [Table]. A chunk's size depends on the model alone, so memory does not grow with the batch.
//
// One forward and one backward pass give every δ of a chunk. The norms come from the pairs, an example's share of the
// mean is its clip factor over b, and each weight gradient is formed once, from the scaled δ. One example's ‖g‖² is:
//
//	dense                       ‖δ‖²·(‖x‖² + 1), the 1 being the bias
//	convolution and max-pool    Σ over filters of ‖Σ δ·patch‖² + (Σ δ)², with the inner sums over the pool's winners
//	the same with one window    Σ over filters of δ²·(‖the winner's patch‖² + 1)
//	any other                   the squares of its own gradient, which is then also its part of the mean
//
// The twins' products come from the same pairs. All parameters lie in one vector, layer by layer, weights as
// [unit][row][column][channel] and then the bias. Noise is Philox's, addressed by the seed, the step and the index in
// that vector. Every sum has a fixed order.
package plan
