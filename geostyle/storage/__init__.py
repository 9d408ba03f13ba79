"""Reading and writing files: pictures, their metadata, and weights."""
