"""From a table to a fitted model, its explanation and its ONNX graph."""
