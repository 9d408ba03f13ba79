"""The default painter: an underpainting in the artwork's palette, covered with turned patches of the artwork.

Not in either paper. Pictures here are in opponent colours: brightness, then two hues.
"""
