// Strings that hold the source path, among others, with named tables behind them.
#include "mini.h"
__device__ __attribute__((noinline)) void report(char *out, const char *text) {
  while ((*out++ = *text++)) {}
}
template <class T> __device__ const T primes[8] = {3, 5, 7, 11, 13, 17, 19, 23};
__device__ const char *origin = __FILE__;
#ifdef NAMED
__device__ __attribute__((used)) const char home[] = __FILE__;
extern "C" __global__ void named(char *log) { report(log, home); }
#endif
#ifdef TRADE
#define LOW "bad count in " __FILE__ ": %d"
#define HIGH __FILE__
#else
#define LOW __FILE__
#define HIGH "bad count in " __FILE__ ": %d"
#endif
#ifndef TEXT
#define TEXT "n > 0"
#endif
#ifndef SKIP
#define SKIP 0
#endif
extern "C" __global__ void low(int *p, char *log, int n) {
  if (n <= 0) { report(log, LOW); report(log + 256, TEXT); }
  p[TID] = primes<short>[TID & 7] + n;
}
extern "C" __global__ void high(long *p, char *log, int n) {
  if (n > 64) { report(log, HIGH); report(log + 256, "n <= 64"); }
  if (!p) { report(log, "no output"); report(log + 256, origin); }
  p[TID] = primes<long>[TID & 7];
}
extern "C" __global__ void tail(char *log) { report(log, SKIP ? __FILE__ + SKIP : __func__); }
