// Package conformance is the one suite that every device must pass, in tests and in `genbound selftest`.
// It compares a device with the graph run one example at a time in float64.
//
// That reference is Gorgonia's tape machine, itself checked by finite differences. The models are fixed and generated,
// with odd sizes, single examples, partial chunks, exact pooling ties and zero gradients. Inputs that come near a tie
// without being one are drawn again. NaN never passes. The limits are:
//
//	logits, gradients, norms, statistics, the twins' products     relative L2 error of 10⁻⁴ for each tensor
//	the same with TF32, on a smooth model                         10⁻²
//	a convolution's squared norm at 224×224                       5·10⁻⁵
//	the attack's result on a linear model                         10⁻²
//	20 steps of the real trainer against each method in float64   10⁻³
//	each value of the noise                                       10⁻⁵ deviations from the defined stream
//	its moments, a stationary variance, a drift of 10⁻⁹           five standard errors
//	the scaled losses of margin, down to 10⁻⁹⁰⁰                   10⁻⁶
package conformance
