"""Drawing for a service: with ONNX Runtime, from a folder or the registry."""
