"""Generated programs, simulated SEM images, defects and data sets."""
