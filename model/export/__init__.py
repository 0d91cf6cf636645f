"""A model as ONNX graphs."""
