"""The report, the live view, videos and markers. They read events and nothing else."""
