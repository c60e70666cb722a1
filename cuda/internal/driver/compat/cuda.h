// gorgonia.org/cu is written for CUDA 12, and CUDA 13 gave five of its calls new signatures, and a sixth a
// name that only drivers from 12.8 on have. This folder goes first on the include path, and points those names back at
// the entry points that every driver from 12.0 on exports. scripts/test-headers checks that none is missed.
#pragma once
#include_next <cuda.h>

#if CUDA_VERSION < 12000
#error "genbound needs the headers of CUDA 12 or 13"
#elif CUDA_VERSION >= 13000
#undef cuCtxCreate
#define cuCtxCreate cuCtxCreate_v2
CUresult cuCtxCreate(CUcontext *context, unsigned int flags, CUdevice device);
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
#undef cuGraphAddDependencies
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count);
#undef cuGraphGetEdges
CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count);
#undef cuMemAdvise
CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device);
#undef cuMemPrefetchAsync
CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream);
#endif
