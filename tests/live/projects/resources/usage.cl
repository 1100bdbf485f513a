__attribute__((reqd_work_group_size(160, 2, 1))) kernel void tile(global float *x) {
  local float row[320];
  row[get_local_id(0)] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_global_id(0)] = row[319 - get_local_id(0)];
}

// Takes a private buffer for its table, and scratch space for its spills.
#define LIVE 48
__attribute__((intel_reqd_sub_group_size(32))) kernel void spill(global float *x, int n) {
  float v[LIVE], table[5000];
  x += get_global_id(0);
  for (int i = 0; i < n; i++) table[i] = x[i];
#pragma unroll
  for (int i = 0; i < LIVE; i++) v[i] = x[i * n];
  for (int k = 0; k < n; k++) {
#pragma unroll
    for (int i = 0; i < LIVE; i++) v[i] = v[i] * v[(i + 7) % LIVE] + x[k];
  }
#pragma unroll
  for (int i = 0; i < LIVE; i++) x[i * n] = v[i];
  *x += table[(int)x[1]];
}
