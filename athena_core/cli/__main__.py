"""Runs the command as `python -m athena_core.cli`."""

import sys

from athena_core.cli import main

sys.exit(main())
