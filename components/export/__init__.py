"""Exporting a model: its ONNX graphs, their checks, and the files for deploying them."""
