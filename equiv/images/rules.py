"""The named rules. `docs/rules.md` says for each what it removes and why the GPU cannot notice.

Snapshots store a rule's name, so that is frozen. Its summary and its cure are free.
"""

from equiv.model import Rule as Rule

# One value for all, or -fuse-cuid=none, breaks the link: each unit defines symbols named after its cuid.
_OWN_CUID = "-cuid=NAME, with a different NAME for each source file"

DEBUG_INFO = Rule("debug-info", "debug information")
COMPILER_STAMP = Rule("compiler-stamp", "the compiler's version and command line")
BUILD_ID = Rule("build-id", "the GNU build id, or the hash of a ThinLTO module")
FILE_LAYOUT = Rule("file-layout", "file offsets and the packing of tables")
CUDA_MODULE_ID = Rule(
    "cuda-module-id",
    "nvcc's module id in internal names",
    "one source path and --frandom-seed=NAME, with a different NAME for each source file",
)
CUID = Rule("cuid", "clang's compilation unit id in generated names", _OWN_CUID)
PTX_TEXT = Rule("ptx-text", "comments and white space in PTX")
AMDGPU_ADDRESSES = Rule("amdgpu-addresses", "where the linker placed each section")
VARIABLE_ORDER = Rule("variable-order", "the order of static variables that only the host uses")
OPENMP_FILE_ID = Rule(
    "openmp-file-id", "the source file's inode in OpenMP names", "one checkout for both builds"
)
SYCL_UID = Rule(
    "sycl-uid",
    "icpx's random prefix on file-local names",
    "-Xclang -fsycl-unique-prefix=uidHEX, with a different HEX of 16 digits for each source file",
)
SOURCE_NAME = Rule("source-name", "the source path that names a bitcode module", "one source path")
SPIRV_COMMAND_LINE = Rule(
    "spirv-command-line",
    "the cuid and folders in amdgcnspirv's embedded command line, and the ids that they shift",
    f"one build folder and {_OWN_CUID}",
)
PTX_LINES = Rule("ptx-lines", "the source positions in PTX `.loc` lines")
KEEP_ALIVE_ORDER = Rule(
    "keep-alive-order", "the order of the list by which clang keeps symbols from being dropped"
)
DEVICE_ORDER = Rule("device-order", "the order of the devices in an Intel archive")
PATH_MAP = Rule(
    "path-map",
    "the folders that --path-map names, in string literals",
    "-ffile-prefix-map=DIR=. for each such folder (for nvcc, after -Xcompiler)",
)

RULES = {rule.name: rule for rule in list(globals().values()) if isinstance(rule, Rule)}
