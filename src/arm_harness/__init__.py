"""Learn which of a teacher's reviews a robot policy can do without."""

__version__ = "0.1.0"
