"""The magic numbers of compressed streams and packages."""

GZIP = b"\x1f\x8b\x08"
BZIP2_BLOCK = b"1AY&SY"
XZ = b"\xfd7zXZ\0"
LZMA_DEFAULT = b"\x5d\0\0\x80\0"
"""An .lzma stream has no magic. These are its settings where a tool's defaults were left alone."""
ZSTD = b"\x28\xb5\x2f\xfd"
LZ4 = b"\x04\x22\x4d\x18"
SKIPPABLE_FRAMES = tuple(bytes([first]) + b"\x2a\x4d\x18" for first in range(0x50, 0x60))
"""zstd and LZ4 share them."""
ZIP_MEMBER, ZIP_END = b"PK\3\4", b"PK\5\6"
RPM = b"\xed\xab\xee\xdb"
SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c"
PYINSTALLER = b"MEI\x0c\x0b\x0a\x0b\x0e"
"""Of the record that ends the archive in a frozen Python program."""
RAR = b"Rar!\x1a\x07"
SQUASHFS = b"hsqs"
CABINET = b"MSCF\0\0\0\0"
XAR = b"xar!\0\x1c"
LZIP = b"LZIP\1"
LZOP = b"\x89LZO\0\r\n\x1a\n"

PACKED = (
    GZIP,
    BZIP2_BLOCK,
    XZ,
    LZMA_DEFAULT,
    ZSTD,
    LZ4,
    ZIP_END,
    RPM,
    SEVEN_ZIP,
    PYINSTALLER,
    RAR,
    SQUASHFS,
    CABINET,
    XAR,
    LZIP,
    LZOP,
)
"""These are sought at every offset. tar and cpio need not be: what they hold is found by itself."""
