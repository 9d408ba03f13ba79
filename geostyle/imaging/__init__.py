"""Picture arithmetic, colour and regions, shared by the features."""
