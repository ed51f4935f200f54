"""`panelist run` with no trace of tracing: its engine tells no listener of anything."""

import sys

from panelist.bot.cli import main
from panelist.core.events import Listeners

if __name__ == "__main__":
    Listeners.emit = lambda self, event: None
    sys.modules["opentelemetry"] = None  # as if the extra were not installed
    sys.exit(main())
