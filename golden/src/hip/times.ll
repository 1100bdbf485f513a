; For llc 14, which still writes code object version 2.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @times(i32 addrspace(1)* %p) {
  %a = load i32, i32 addrspace(1)* %p
  %b = mul i32 %a, 3
  store i32 %b, i32 addrspace(1)* %p
  ret void
}
define amdgpu_kernel void @clear(i32 addrspace(1)* %p) {
  store i32 0, i32 addrspace(1)* %p
  ret void
}
