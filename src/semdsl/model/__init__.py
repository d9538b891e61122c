"""Models that read an image and write its program: training, decoding and correction."""
