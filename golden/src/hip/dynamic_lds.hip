// Dynamic shared memory together with the block size makes clang add the argument hidden_dynamic_lds_size.
// samples/dynamic-lds.hsaco is this, by clang 22.1.8:
//   clang -x hip -O2 -nogpulib -nogpuinc -cuid=a --offload-arch=gfx90a -mcode-object-version=5 --offload-device-only --no-gpu-bundle-output
#include "mini.h"

extern "C" __global__ void reverse(float *x) {
  extern __shared__ float row[];
  row[TID] = x[TID];
  __builtin_amdgcn_s_barrier();
  x[TID] = row[__builtin_amdgcn_workgroup_size_x() - 1 - TID];
}
