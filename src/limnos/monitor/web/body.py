"""Reading a request's body up to a limit, whether or not it states its length."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message


def limited(request: Request, limit: int) -> Request:
    """The same request, but reading more than `limit` bytes of it is an HTTP 413."""
    refusal = HTTPException(413, f"The body is over {limit / 2**20:g} MB. Send it in parts.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    left = limit

    async def receive() -> Message:
        nonlocal left
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "The body was cut short.")
        left -= len(message.get("body", b""))
        if left < 0:
            raise refusal
        return message

    return Request(request.scope, receive)
