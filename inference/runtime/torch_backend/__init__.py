"""Runs models in torch: on GPUs, and on CPUs where a model has no int8 graph. Its modules import torch."""
