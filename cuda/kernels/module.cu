// Every kernel, as one module. nvcc builds it into module.fatbin, and the stand-in driver compiles
// it for the host.
//
// Activations are [example][position][channel] without gaps. A chunk's arrays hold fewer than 2³¹
// values, so int indexes them. Every sum has a fixed order: there are no atomics.
#include "attack.cu"
#include "conv.cu"
#include "dense.cu"
#include "elementwise.cu"
#include "group_norm.cu"
#include "grouped.cu"
#include "head.cu"
#include "loss.cu"
#include "mean_pool.cu"
#include "norms.cu"
#include "pairs.cu"
#include "place.cu"
#include "planner.cu"
#include "pool.cu"
#include "product.cu"
#include "scaling.cu"
#include "sparse.cu"
#include "step.cu"
#include "trial.cu"
#include "update.cu"

#if ARCHITECTURE >= 800
#include "tiles_mma.cu"
#endif

// The digest of the sources, by which a test tells that the embedded build is theirs.
extern "C" { __device__ char source_digest[] = SOURCE_DIGEST; }
