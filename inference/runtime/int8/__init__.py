"""The CPU back end: int8 ONNX graphs, which are built once per model and run without torch."""
