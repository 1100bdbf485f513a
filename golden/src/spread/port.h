// The little that these kernels need, for nvcc and for clang with -nogpuinc.
#ifdef __HIP__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define LANE __builtin_amdgcn_workitem_id_x()
#define MEET() __syncthreads()
#define __syncthreads() (__builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"), __builtin_amdgcn_s_barrier())
#else
#define LANE threadIdx.x
#define MEET() __syncthreads()
#endif
