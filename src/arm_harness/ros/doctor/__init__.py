"""The checks of `arm-harness doctor`."""
