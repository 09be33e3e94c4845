"""How kernels are declared, compiled, loaded and called.

A wheel carries them compiled. Otherwise each is compiled when it is first called, and only then is Numba imported.
"""
