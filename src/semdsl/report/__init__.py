"""Pictures for people: overlays, plots and contact sheets."""
