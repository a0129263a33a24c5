"""One schedule for each `--review` mode. `settings.review.MODES` lists them."""
