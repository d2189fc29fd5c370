"""ONNX graphs: rewriting, int8 quantisation and sessions."""
