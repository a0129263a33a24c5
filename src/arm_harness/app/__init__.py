"""The one place that turns settings into objects."""
