// Compiled once for each PART. All copies of fill are equal, those of scale are not, and each part has its own step.
template <int N> __global__ void fill(float *out) { out[threadIdx.x] = N; }
template <int N> __global__ void scale(float *out) { out[threadIdx.x] *= PART == 1 ? N : out[N]; }
static __global__ void step(float *out) { out[threadIdx.x] += 1.5f * PART; }

#define JOIN(a, b) a##b
#define NAME(part) JOIN(launch, part)
void NAME(PART)(float *out) {
    fill<3><<<1, 32>>>(out);
#if PART < 3
    scale<5><<<1, 32>>>(out);
#endif
    step<<<1, 32>>>(out);
}
