"""The named rules. `docs/rules.md` says for each what it removes and why the GPU cannot notice."""

from equiv.model import Rule as Rule

DEBUG_INFO = Rule("debug-info", "debug information")
COMPILER_STAMP = Rule("compiler-stamp", "the compiler's version and command line")
BUILD_ID = Rule("build-id", "the GNU build id, or the hash of a ThinLTO module")
FILE_LAYOUT = Rule("file-layout", "file offsets and the packing of tables")
CUDA_MODULE_ID = Rule(
    "cuda-module-id", "nvcc's module id in internal names", "--frandom-seed= and one source path"
)
CUID = Rule("cuid", "clang's compilation unit id in generated names", "-cuid=")
PTX_TEXT = Rule("ptx-text", "comments and white space in PTX")
AMDGPU_ADDRESSES = Rule("amdgpu-addresses", "where the linker placed each section", "-cuid=")
VARIABLE_ORDER = Rule("variable-order", "the order of static variables that only the host uses")
OPENMP_FILE_ID = Rule(
    "openmp-file-id", "the source file's inode in OpenMP names", "one checkout for both builds"
)
SYCL_UID = Rule("sycl-uid", "icpx's random prefix on file-local names", "-Xclang -fsycl-unique-prefix=")
SOURCE_NAME = Rule("source-name", "the source path that names a bitcode module", "one source path")
SPIRV_COMMAND_LINE = Rule(
    "spirv-command-line",
    "the cuid and folders in amdgcnspirv's embedded command line, and the ids that they shift",
    "-cuid= and one build folder",
)
PTX_LINES = Rule("ptx-lines", "the source positions in PTX `.loc` lines")
KEEP_ALIVE_ORDER = Rule(
    "keep-alive-order", "the order of the list by which clang keeps symbols from being dropped"
)
DEVICE_ORDER = Rule("device-order", "the order of the devices in an Intel archive")
PATH_MAP = Rule("path-map", "the folders that --path-map names, in string literals")

RULES = {rule.name: rule for rule in list(globals().values()) if isinstance(rule, Rule)}
