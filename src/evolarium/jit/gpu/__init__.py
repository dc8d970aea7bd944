"""Kernels for NVIDIA's GPUs, through numba-cuda. Importing this needs the extra `cuda`."""
