"""The Loss tab: what the model expected, loss by place, and its part of the Model card."""
