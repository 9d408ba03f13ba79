"""Ways to get regions: the portrait parser, clicks, scribbles, matching parts, and mask files."""
