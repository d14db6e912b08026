"""From a sample to predictions: blocks, tuning and training. What `evaluate` validates is what `fit` stores."""
