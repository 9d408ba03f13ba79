"""Training for the project's own networks: warp regressors, the portrait parser and engravers."""
