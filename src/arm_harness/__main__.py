"""`python -m arm_harness` is the `arm-harness` command."""

import sys

from arm_harness.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
