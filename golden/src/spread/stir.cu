#include "port.h"

// LIVE values stay in registers across a loop; TILE floats are shared; TABLE floats are indexed at run time.
template <int LIVE, int TILE, int TABLE> __device__ __forceinline__ void stir(float *data, int rounds) {
  float v[LIVE];
  float *mine = data + LANE * LIVE;
#pragma unroll
  for (int i = 0; i < LIVE; i++) v[i] = mine[i];
#pragma unroll 1
  for (int r = 0; r < rounds; r++) {
#pragma unroll
    for (int i = 0; i < LIVE; i++) v[i] = v[i] * v[(i + 1) % LIVE] + 0.5f;
  }
  if constexpr (TILE > 0) {
    __shared__ float tile[TILE];
    tile[LANE % TILE] = v[0];
    MEET();
    v[0] += tile[(LANE + rounds) % TILE];
  }
  if constexpr (TABLE > 0) {
    volatile float table[TABLE];
    table[LANE % TABLE] = v[0];
    v[0] += table[(unsigned)rounds % TABLE];
  }
#pragma unroll
  for (int i = 0; i < LIVE; i++) mine[i] = v[i];
}

#define KERNEL(name, block, live, tile, table) \
  __global__ void __launch_bounds__(block) name(float *data, int rounds) { stir<live, tile, table>(data, rounds); }

KERNEL(light, 256, 2, 0, 0)
KERNEL(narrow, 64, 4, 0, 0)
KERNEL(medium, 128, 60, 0, 0)
KERNEL(heavy, 256, 100, 0, 0)
KERNEL(heaviest, 128, 132, 0, 0)
KERNEL(spilling, 1024, 200, 0, 0)
KERNEL(small_tile, 64, 8, 1536, 0)
KERNEL(on_the_edge, 64, 8, 4992, 0)
KERNEL(full_tile, 256, 36, 12288, 0)
KERNEL(stacked, 512, 12, 256, 96)
