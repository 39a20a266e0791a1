"""The Module class and the layers, in files that have PyTorch's names."""
