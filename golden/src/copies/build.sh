#!/bin/sh
# Makes samples/libcopies.so, with nvcc 13.4.92.
for part in 1 2 3; do
    nvcc -gencode arch=compute_80,code=sm_80 -DPART=$part -Xcompiler -fPIC -c part.cu -o part$part.o
done
g++ -shared -s part1.o part2.o part3.o -o libcopies.so
