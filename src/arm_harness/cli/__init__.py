"""The arm-harness command, one file a subcommand."""
