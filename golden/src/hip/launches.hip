// Only host code names these, so clang lists them in __clang_gpu_used_external.
#include "mini.h"
template <int N> __global__ void step(int *p) { p[TID] += N; }
__global__ void fill(float *p);
__global__ void scale(int *p, int n);
__global__ void copy(char *p, long n, bool back);
extern __device__ int total;
extern __device__ float weights[3];
void use(void *);
void run(int *p) {
  step<1><<<1, 1>>>(p);
  step<2><<<1, 1>>>(p);
  step<3><<<1, 1>>>(p);
#ifndef ONLY_STEPS
  fill<<<1, 1>>>(0);
  scale<<<1, 1>>>(p, 1);
  copy<<<1, 1>>>(0, 1, true);
  use(&total);
  use(weights);
#endif
}
