// A table of the name that clang gives its own list, which a kernel reads.
#include "mini.h"
extern __device__ int first, second;
static __device__ __attribute__((used)) int *table[2] asm("__clang_gpu_used_external") = {ORDER};
extern "C" __global__ void pick(int *p) { p[0] = *table[p[1] & 1]; }
