"""The built-in teacher: rules over colour silhouettes, standing in for a vision-language model."""
