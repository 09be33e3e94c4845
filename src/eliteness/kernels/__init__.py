"""All compiled code. Kernels are free functions on arrays and named tuples, which allocate nothing and release the GIL.

Every constant that a kernel uses is defined in this folder, because the compiler's cache is keyed on its source.
"""
