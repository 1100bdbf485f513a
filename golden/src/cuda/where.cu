#include <cassert>
#include <cstdio>
__device__ int counts[4] = {3, 5, 7, 11};
__device__ char tag[26] = "longer than one path only";
__device__ const char *origin = __FILE__;
#ifdef NAMED
__device__ char here[] = __FILE__;
#endif
extern "C" __global__ void guard(int *p, int n) { assert(n > 0); *p = counts[n] + tag[n] + origin[n]; }
extern "C" __global__ void tell(int n) { printf("bad count in " __FILE__ ": %d\n", n); }
extern "C" __global__ void greet(int n) { printf(GREETING " %d\n", n); }
