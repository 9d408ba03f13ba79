"""Warps, and the two ways of finding one: the paper's regressors and the matcher."""
