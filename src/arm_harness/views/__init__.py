"""Reports, markers and progress lines. They read events and nothing else."""
