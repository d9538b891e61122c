"""Image-text models in Hugging Face's format: loading, constrained decoding and fine-tuning."""
