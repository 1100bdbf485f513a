#define TID threadIdx.x
__global__ void __launch_bounds__(256) blur(float *p, int n) { p[TID] *= 1.5f; }
__global__ void __launch_bounds__(256) scale(float *p, int n) { p[TID] *= 2.5f; }
__global__ void __launch_bounds__(256) fold(float *p, int n) { p[TID] *= 3.5f; }
__global__ void __launch_bounds__(256) mix(float *p, int n) { p[TID] *= 4.5f; }
__global__ void __launch_bounds__(256) shift(float *p, int n) { p[TID] *= 5.5f; }
__global__ void __launch_bounds__(256) clampv(float *p, int n) { p[TID] *= 6.5f; }
