#!/usr/bin/env python3
"""Sets up .venv and starts Panelist: python3 deploy/start.py [panelist's arguments]."""

# Any Python must get as far as the version check, so this file uses no newer syntax.
import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Panelist needs Python 3.11 or newer, and this is " + sys.version.split()[0] + ".")

import environment

environment.start(sys.argv[1:])
