"""Frozen pretrained networks, with their layers by name."""
