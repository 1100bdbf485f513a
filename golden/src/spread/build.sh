#!/bin/sh
# Run in left/. nvcc 13.4, clang 22.1.8.
nvcc -std=c++17 -fatbin --compress-mode=size -gencode arch=compute_80,code=sm_80 -gencode arch=compute_89,code=sm_89 -gencode arch=compute_90,code=sm_90 -gencode arch=compute_120,code=sm_120 ../src/stir.cu -o stir.fatbin
clang-22 -x hip -std=c++17 -nogpulib -nogpuinc -O2 --cuda-device-only -cuid=stir --offload-arch=gfx90a,gfx942,gfx1100 --offload-compress ../src/stir.cu -o stir.hsaco
