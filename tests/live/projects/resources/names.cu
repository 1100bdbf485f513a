// Kernels whose code spells out names. SPACE renames them all, and READ chooses between two like variables.
// It compiles as CUDA and as HIP.
#ifdef __HIP__
#include "mini.h"
#define __noinline__ __attribute__((noinline))
#define __syncthreads __builtin_amdgcn_s_barrier
#else
#define TID threadIdx.x
#endif

__device__ int first[8], second[8];
__global__ void choose(int *x) { x[TID] = READ[*x]; }

namespace SPACE {
__device__ int totals[64];
__constant__ int weights[16];
__device__ __noinline__ int tree(int n) { return n < 2 ? n : tree(n - 1) * tree(n - 2) + 1; }

__global__ void call(int *x) { x[TID] = tree(*x); }
__global__ void read(int *x) { x[TID] = totals[x[0]] + weights[x[1]]; }
__global__ void divide(double *x) { x[TID] /= *x; }

__global__ void look_up(int *x) {
  static const int table[] = {1, 5, 7, 9, 33, 77, 12, LAST};
  x[TID] = table[*x];
}

__global__ void dynamic(float *x) {
  extern __shared__ float pool[];
  x[TID] = pool[TID];
}

__global__ void tile(float *x) {
  __shared__ float row[256];
  row[TID] = x[TID];
  __syncthreads();
  x[TID] = row[255 - TID];
}
}
