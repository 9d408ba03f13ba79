"""What the painters and training share to minimise a loss."""
