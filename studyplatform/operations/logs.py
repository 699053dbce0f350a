"""Keeps private links out of the log."""

import logging


class RouteForPath(logging.Filter):
    """Names a failed request by its route, since its path may be someone's private link."""

    def filter(self, record: logging.LogRecord) -> bool:
        if request := getattr(record, "request", None):
            match = request.resolver_match
            route = f"/{match.route}" if match else "an unknown route"
            record.msg, record.args = "A request to %s failed", (route,)
        return True
