"""One way to reach someone, through Apprise."""

import importlib
import logging
import re
import threading
from typing import Any
from urllib.parse import unquote

import apprise
import requests

from limnos.errors import LimnosError
from limnos.monitor.worker import Setback

# Both put URLs, and with them tokens, into their logs.
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).propagate = False

_TIMEOUT = 30


class _ReplyChecked:
    """Stands in for ``requests`` in the plugins that take any HTTP 200 for a delivery.

    These services answer 200 to a wrong token, a missing keyword and too many messages alike, and
    say so only in the body. Apprise has no hook that shows it.
    """

    def __getattr__(self, name: str) -> Any:
        return getattr(requests, name)

    def post(self, *arguments: Any, **options: Any) -> requests.Response:
        response = requests.post(*arguments, **options)
        reply = response.json() if response.ok else {}
        if code := reply.get("errcode") or reply.get("code"):
            reason = reply.get("errmsg") or reply.get("msg")
            # Apprise hands what is logged here back with the result.
            logging.getLogger("apprise").warning("Refused with code %s: %s", code, reason)
            raise requests.RequestException
        return response


for _plugin in ("dingtalk", "wecombot", "feishu", "lark"):
    vars(importlib.import_module(f"apprise.plugins.{_plugin}"))["requests"] = _ReplyChecked()


class Channel:
    def __init__(self, name: str, url: str) -> None:
        plugin = apprise.Apprise.instantiate(url, asset=apprise.AppriseAsset(app_id="Limnos"))
        if plugin is None:
            raise LimnosError(
                f"channels.{name}.url is not a URL that Apprise can send to. A webhook is "
                "json://HOST/PATH, or jsons:// for HTTPS; docs/service.md lists the others."
            )
        self.name = name
        self.service = str(plugin.service_name)
        self.capacity = int(plugin.body_maxlen)
        """The longest message that the service takes."""
        self.error: str | None = None
        """Why the last message failed, if it did."""
        self._apprise = apprise.Apprise(plugin)
        self._lock = threading.Lock()
        rest = url.partition("://")[2]
        pieces = {*re.split("[/:@?&=]", rest), *re.split("[/:@?&=]", unquote(rest))}
        self._secrets = sorted((p for p in pieces if len(p) > 3), key=len, reverse=True)

    def send(self, title: str, body: str, kind: str = "info") -> None:
        """Deliver plain text, or raise `Setback`."""
        with self._lock:
            result = self._apprise.notify(
                body, title, notify_type=kind, body_format="text", timeout=_TIMEOUT
            )
            if result:
                self.error = None
                return
            cause = next((entry.message for entry in result.logs()), "No answer")
            for secret in self._secrets:
                cause = cause.replace(secret, "…")
            self.error = cause[:200].rstrip(".") + "."
            raise Setback(self.error)
