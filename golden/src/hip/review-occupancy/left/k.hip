#define __global__ __attribute__((global))
#define __launch_bounds__(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define TID __builtin_amdgcn_workitem_id_x()
__global__ void __launch_bounds__(256) blur(float *p, int n) {
  float a[4];
#pragma unroll
  for (int i = 0; i < 4; i++) a[i] = p[TID + i * n];
#pragma unroll 1
  for (int j = 0; j < n; j++) {
#pragma unroll
    for (int i = 0; i < 4; i++) a[i] = a[i] * a[(i + 1) % 4] + 1.5f;
  }
#pragma unroll
  for (int i = 0; i < 4; i++) p[TID + i * n] = a[i];
}
__global__ void __launch_bounds__(256) scale(float *p, int n) {
  float a[6];
#pragma unroll
  for (int i = 0; i < 6; i++) a[i] = p[TID + i * n];
#pragma unroll 1
  for (int j = 0; j < n; j++) {
#pragma unroll
    for (int i = 0; i < 6; i++) a[i] = a[i] * a[(i + 1) % 6] + 2.5f;
  }
#pragma unroll
  for (int i = 0; i < 6; i++) p[TID + i * n] = a[i];
}
__global__ void __launch_bounds__(256) fold(float *p, int n) {
  float a[8];
#pragma unroll
  for (int i = 0; i < 8; i++) a[i] = p[TID + i * n];
#pragma unroll 1
  for (int j = 0; j < n; j++) {
#pragma unroll
    for (int i = 0; i < 8; i++) a[i] = a[i] * a[(i + 1) % 8] + 3.5f;
  }
#pragma unroll
  for (int i = 0; i < 8; i++) p[TID + i * n] = a[i];
}
__global__ void __launch_bounds__(256) mix(float *p, int n) {
  float a[10];
#pragma unroll
  for (int i = 0; i < 10; i++) a[i] = p[TID + i * n];
#pragma unroll 1
  for (int j = 0; j < n; j++) {
#pragma unroll
    for (int i = 0; i < 10; i++) a[i] = a[i] * a[(i + 1) % 10] + 4.5f;
  }
#pragma unroll
  for (int i = 0; i < 10; i++) p[TID + i * n] = a[i];
}
__global__ void __launch_bounds__(256) shift(float *p, int n) {
  float a[12];
#pragma unroll
  for (int i = 0; i < 12; i++) a[i] = p[TID + i * n];
#pragma unroll 1
  for (int j = 0; j < n; j++) {
#pragma unroll
    for (int i = 0; i < 12; i++) a[i] = a[i] * a[(i + 1) % 12] + 5.5f;
  }
#pragma unroll
  for (int i = 0; i < 12; i++) p[TID + i * n] = a[i];
}
__global__ void __launch_bounds__(256) clampv(float *p, int n) {
  float a[14];
#pragma unroll
  for (int i = 0; i < 14; i++) a[i] = p[TID + i * n];
#pragma unroll 1
  for (int j = 0; j < n; j++) {
#pragma unroll
    for (int i = 0; i < 14; i++) a[i] = a[i] * a[(i + 1) % 14] + 6.5f;
  }
#pragma unroll
  for (int i = 0; i < 14; i++) p[TID + i * n] = a[i];
}
