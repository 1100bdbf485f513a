// The kernels in docs/page.png. -DNEW makes the changes that the picture reviews.
#ifdef NEW
constexpr bool is_new = true;
#else
constexpr bool is_new = false;
#endif

// The new one keeps a ring of values, and indexing it at run time moves it to the stack.
template <typename T, int Width> __global__ void moving_sum(const T *in, T *out, int n) {
  T window[Width] = {}, sum = 0;
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    if constexpr (is_new) {
      sum += in[i] - window[i % Width];
      window[i % Width] = in[i];
    } else {
      sum += in[i] - in[max(i - Width, 0)];
    }
    out[i] = sum;
  }
}

// The new one works on a wider tile.
template <typename T, int Rows> __global__ void gemm(const T *a, const T *b, T *c, int depth) {
  constexpr int columns = is_new ? 6 : 4;
  T sums[Rows][columns] = {};
#pragma unroll 1
  for (int k = 0; k < depth; k++)
    for (int i = 0; i < Rows; i++)
      for (int j = 0; j < columns; j++) sums[i][j] += a[k * Rows + i] * b[k * columns + j + threadIdx.x];
  for (int i = 0; i < Rows; i++)
    for (int j = 0; j < columns; j++) c[(i * columns + j) * blockDim.x + threadIdx.x] = sums[i][j];
}

// The new one holds half as many values at a time.
template <typename T, int Bins> __global__ void column_max(const T *in, T *out, int n) {
  constexpr int held = is_new && Bins > 32 ? Bins / 2 : Bins;
  T best[held] = {};
#pragma unroll 1
  for (int row = 0; row < n; row++)
    for (int i = 0; i < held; i++) best[i] = max(best[i], in[(row * held + i) * n + threadIdx.x]);
  for (int i = 0; i < held; i++) out[i * n + threadIdx.x] = best[i];
}

template <int... Sizes> void keep(void **to) {
  ((*to++ = (void *)gemm<float, Sizes>, *to++ = (void *)column_max<float, 6 * Sizes>), ...);
}

void keep_all(void **to) {
  keep<1, 2, 3, 4, 5, 6, 8, 10, 12>(to + 1);
  *to = (void *)moving_sum<float, 16>;
}
