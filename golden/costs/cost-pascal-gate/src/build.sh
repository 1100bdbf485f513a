#!/bin/sh
# Run in the folder of the case.
set -e
mkdir -p left
ptxas -arch=sm_60 src/k.ptx -o left/k.cubin
