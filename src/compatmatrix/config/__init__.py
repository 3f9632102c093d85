"""Files to validated models."""
