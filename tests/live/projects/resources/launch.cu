// Kernels on both sides of each limit on occupancy. It compiles as CUDA and as HIP.
#ifdef __HIP__
#include "mini.h"
#define __syncthreads() (__builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"), __builtin_amdgcn_s_barrier())
// With a range of sizes, clang would report the occupancy of the best.
#define BLOCK(n) __attribute__((amdgpu_flat_work_group_size(n, n)))
#else
#define TID threadIdx.x
#define BLOCK(n) __launch_bounds__(n)
#endif

template <int LIVE, int TILE> __device__ inline __attribute__((always_inline)) void churn(float *x, int n) {
  float v[LIVE];
  x += TID * LIVE;
#pragma unroll
  for (int i = 0; i < LIVE; i++) v[i] = x[i];
#pragma unroll 1
  for (int k = 0; k < n; k++) {
#pragma unroll
    for (int i = 0; i < LIVE; i++) v[i] = v[i] * v[(i + 1) % LIVE] + 2.f;
  }
  if constexpr (TILE > 0) {
    __shared__ float tile[TILE];
    tile[TID % TILE] = v[0];
    __syncthreads();
    v[0] += tile[(TID + n) % TILE];
  }
#pragma unroll
  for (int i = 0; i < LIVE; i++) x[i] = v[i];
}

#define KERNEL(block, live, tile) \
  extern "C" __global__ void BLOCK(block) block_##block##_##live##_##tile(float *x, int n) { churn<live, tile>(x, n); }

KERNEL(32, 2, 0)
KERNEL(64, 4, 5000)
KERNEL(96, 50, 700)
KERNEL(128, 90, 0)
KERNEL(256, 140, 0)
KERNEL(256, 8, 12000)
KERNEL(640, 20, 0)
KERNEL(1024, 100, 64)

#ifdef __HIP__
// It is given more registers than it uses.
extern "C" __global__ void BLOCK(64) __attribute__((amdgpu_waves_per_eu(1, 3))) block_64_capped(float *x, int n) { churn<2, 0>(x, n); }
#else
extern "C" __global__ void unbounded(float *x, int n) { churn<70, 0>(x, n); }
extern "C" __global__ void __launch_bounds__(128, 8) capped(float *x, int n) { churn<70, 0>(x, n); }

extern "C" __global__ void __launch_bounds__(64) barriers(float *x) {
  asm volatile("bar.sync 9;");
  *x = 1;
}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void __cluster_dims__(2, 3, 1) clustered(float *x) { *x = 1; }
extern "C" __global__ void __block_size__((32, 2, 3)) exact(float *x) { *x = 1; }
extern "C" __global__ void __launch_bounds__(128, 1, 4) ranked(float *x) { *x = 1; }
#endif
#endif
