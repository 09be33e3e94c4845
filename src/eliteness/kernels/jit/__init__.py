"""How kernels are declared, compiled and cached. No other package imports Numba."""
