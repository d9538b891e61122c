"""Programs to and from the files of other tools: GDSII, OASIS, SVG and JSON."""
