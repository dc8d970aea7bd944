"""Plays a compiled world on an NVIDIA GPU. Importing this needs the extra `cuda`."""

from evolarium.engine.cuda.engine import CudaEngine

__all__ = ["CudaEngine"]
