// An array with the name of clang's keep-alive list, through which a kernel calls.
#include "mini.h"
__device__ int twice(int x) { return 2 * x; }
__device__ int square(int x) { return x * x; }
static __device__ int (*volatile steps[])(int) asm("__clang_gpu_used_external") = {FIRST, SECOND};
extern "C" __global__ void apply(int *p, int n) { p[TID] = steps[n](p[TID]); }
