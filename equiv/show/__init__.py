"""One kernel's listing and diff. This is the only room that runs disassemblers."""
