"""Brains as files that run with no Python: an ONNX model, a C header, a C# class or a JavaScript module."""
