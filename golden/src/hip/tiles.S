// Hand-written, as GEMM generators write it: labels, no .size, and no amdhsa.target in the note.
.macro kernel name, value
.text
.globl \name
.p2align 8
.type \name,@function
\name:
  s_load_dwordx2 s[2:3], s[0:1], 0
  v_lshlrev_b32 v0, 2, v0
  s_branch store_\name
store_\name:
  v_mov_b32 v1, \value
  s_waitcnt lgkmcnt(0)
  global_store_dword v0, v1, s[2:3]
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel \name
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset 4
.end_amdhsa_kernel
.endm
kernel tile_a, 1
kernel tile_b, VALUE
#ifdef THIRD
kernel tile_c, 4
#endif
#define ENTRY(name_) {.name: name_, .symbol: name_.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 8, .vgpr_count: 4, .max_flat_workgroup_size: 64}
.amdgpu_metadata
---
amdhsa.version: [1, 0]
amdhsa.kernels:
  - ENTRY(tile_a)
  - ENTRY(tile_b)
#ifdef THIRD
  - ENTRY(tile_c)
#endif
...
.end_amdgpu_metadata
