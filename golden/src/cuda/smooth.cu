__device__ inline float clampf(float x, float hi) { return x < 0 ? 0 : x > hi ? hi : x; }
extern "C" __global__ void smooth(float *out, const float *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == 0 || i >= n - 1) return;
  float sum = in[i - 1] + in[i] + in[i + 1];
  out[i] = clampf(sum * K, 255.f);
}
