"""One small file for each API. A provider translates and classifies; `teacher.model` retries."""
