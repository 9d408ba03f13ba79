"""Engraving: the intaglio paper's network, the line guide that it works from, and print-ready output."""
