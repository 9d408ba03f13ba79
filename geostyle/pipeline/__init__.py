"""The one place where the features are wired together."""
