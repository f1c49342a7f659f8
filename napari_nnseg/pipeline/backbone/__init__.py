"""Pretrained networks: their weights, and the features that they have computed."""
