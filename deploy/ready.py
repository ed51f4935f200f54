"""A health check that needs no curl, for the gateway whose settings are in this folder.

The exit status is 0 if it is ready, 2 for a wrong setting, 3 if it has no port, and otherwise 1.
"""

import json
import sys
from http.client import HTTPConnection, HTTPException

from panelist.bot.config.settings import load_settings
from panelist.core.support.errors import ConfigError


def readiness() -> tuple[int, str]:
    try:
        settings = load_settings()
    except ConfigError as error:
        return 2, str(error)
    port = settings.listening_port
    if not port:
        return 3, "PANELIST_PORT is not set"
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    connection = HTTPConnection(host, port, timeout=5)
    try:
        connection.request("GET", "/readyz")
        report = json.load(connection.getresponse())
        return 0 if report["ready"] else 1, json.dumps(report)
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        return 1, f"no gateway answers on port {port}: {error}"
    finally:
        connection.close()


if __name__ == "__main__":
    status, text = readiness()
    print(text)
    sys.exit(status)
