"""The one training loop of every model: data order, schedule, checkpoints and validation."""
