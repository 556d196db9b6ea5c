"""Kernels and the programs that run them. Nothing here imports PyTensor or PyMC."""
