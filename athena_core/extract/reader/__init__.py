"""The default extractor: a fine-tuned MiniLM. `training/reader` has its data and model card."""
