"""All compiled code: free functions on plain arrays, which allocate nothing and release the GIL.

Every constant that a kernel uses is defined in this folder, because the compiler's cache is
keyed on this folder's source.
"""
