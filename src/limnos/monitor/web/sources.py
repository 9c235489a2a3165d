"""The routes by which a person says that a source is wrong, or is no longer in use."""

from collections.abc import Callable
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from limnos.errors import LimnosError
from limnos.monitor.service import Service
from limnos.monitor.web.changing import known_pond
from limnos.watch import Kind
from limnos.watch.pond import Pond
from limnos.words import tr


class Source(BaseModel):
    site: str
    probe: str | None = Field(None, description="Leave it out for a probe that has no name.")


class WrongSource(Source):
    hand: bool = Field(False, description="True for the hand meter.")


class UnusedSource(Source):
    quantity: Literal["ph", "temperature", "ammonia"] | None = Field(
        None, description="What it measured, if not oxygen."
    )


def routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/api/sources", tags=["Ponds"], default_response_class=Response)

    def correct(name: str, correction: Callable[[Pond], bool], otherwise: str) -> None:
        service.catch_up()
        if not service.watcher.correct(known_pond(service, name)[1], correction):
            raise LimnosError(otherwise)

    @router.post("/wrong", status_code=204)
    def wrong(source: WrongSource) -> None:
        """End the low that a source holds. A probe is then not believed until it has recovered."""
        otherwise = tr("That source has no low reading to call wrong.")
        correct(source.site, lambda p: p.call_wrong(source.probe, hand=source.hand), otherwise)

    @router.post("/remove", status_code=204)
    def remove(source: UnusedSource) -> None:
        """Stop waiting for a probe. Its readings are kept, and a new one brings it back."""
        quantity = Kind(source.quantity) if source.quantity else None
        otherwise = tr("The pond has no such probe.")
        correct(source.site, lambda pond: pond.take_out(source.probe, quantity), otherwise)

    return router
