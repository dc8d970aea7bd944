"""Brains as files that run with no Python: an ONNX model, a C header or a C# class."""
