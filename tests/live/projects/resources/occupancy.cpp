// Prints the blocks on one multiprocessor, by NVIDIA's own calculator.
#include <cstdio>
#include <cstdlib>
#include <cuda_occupancy.h>

int main(int, char **arguments) {
  auto next = [&] { return atoi(*++arguments); };
  cudaOccDeviceProp device;
  device.computeMajor = next();
  device.computeMinor = next();
  device.maxThreadsPerMultiprocessor = next();
  device.sharedMemPerMultiprocessor = next();
  device.reservedSharedMemPerBlock = next();
  device.sharedMemPerBlockOptin = device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
  device.sharedMemPerBlock = 48 * 1024;
  device.maxThreadsPerBlock = 1024;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.numSms = 1;

  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = next();
  kernel.numRegs = next();
  kernel.sharedSizeBytes = next();
  kernel.numBlockBarriers = next();

  cudaOccDeviceState state;
  cudaOccResult result;
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, kernel.maxThreadsPerBlock, 0))
    return 1;
  printf("%d\n", result.activeBlocksPerMultiprocessor);
}
