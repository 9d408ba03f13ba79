"""Texture transfer: Eqs. 3 to 5 of the geometric paper, minimised coarse to fine."""
