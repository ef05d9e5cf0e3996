"""The engines that prepare text for a model."""
