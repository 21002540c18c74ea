"""Distances: features, training, model files, and the chip's answers on the host."""
