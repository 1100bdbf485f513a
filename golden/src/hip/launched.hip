// Template kernels that only the host names, which clang lists in __clang_gpu_used_external.
#include "mini.h"
#ifndef CALLEE
#define CALLEE N
#endif
template <int N> __device__ __attribute__((noinline)) int step(int x) { return N > 2 ? x * x + N : x + N; }
template <int N> __global__ void add(int *p) { p[TID] = step<CALLEE>(p[TID]); }
void run(int *p) {
  add<1><<<1, 1>>>(p); add<2><<<1, 1>>>(p); add<3><<<1, 1>>>(p); add<4><<<1, 1>>>(p);
}
