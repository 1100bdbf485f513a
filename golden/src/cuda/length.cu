extern "C" __global__ void copy(char *out) {
  const char *text = __FILE__;
  for (unsigned i = threadIdx.x; i < sizeof(__FILE__); i += blockDim.x) out[i] = text[i];
}
