from equiv import api
from scripts.toolchains import run

SOURCE = """
namespace imaging::filters {
template <typename Pixel, int Radius>
__global__ void separable_convolution(const Pixel *input, Pixel *output, int width, int height) {
  __shared__ Pixel row[256 + Radius];
  row[threadIdx.x] = input[blockIdx.x * width + threadIdx.x];
  __syncthreads();
  output[threadIdx.x * height] = row[threadIdx.x + Radius];
}
%s
}
"""
INSTANCE = "template __global__ void separable_convolution<float, %d>(const float *, float *, int, int);"


def test_thirty_kernels_on_three_targets_stay_under_100_kb(tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE % "\n".join(INSTANCE % radius for radius in range(30)))
    targets = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (80, 90, 120)]
    run("nvcc", "-fatbin", *targets, "-gencode=arch=compute_120,code=compute_120", "k.cu", cwd=tmp_path)
    build = api.take_snapshot(tmp_path / "k.fatbin", tmp_path / "gpu.json").build
    assert (len(build.kernels), len(build.targets)) == (30, 3)
    assert (tmp_path / "gpu.json").stat().st_size < 100_000
