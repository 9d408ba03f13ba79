"""Running jobs: the device, progress, and the memory of a long-lived process."""
