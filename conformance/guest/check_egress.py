"""Asks for one URL, and prints the HTTP status, or 0 and why nothing answered."""

import http.client
import sys
import urllib.request


def ask(url: str, seconds: float) -> str:
    # Without the usual handlers no redirect is followed, so nothing but `url` is dialled.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    if url.startswith("https:"):
        opener.add_handler(urllib.request.HTTPSHandler())
    try:
        with opener.open(url, timeout=seconds) as response:
            return str(response.status)
    except OSError as error:
        cause = getattr(error, "reason", error)
        # A bad certificate is no denial: a host in reach showed it.
        if isinstance(cause, ValueError):
            sys.exit(str(cause))
        return f"0 {cause}"
    except (ValueError, http.client.HTTPException) as error:
        sys.exit(str(error))


print(ask(sys.argv[1], float(sys.argv[2])))
