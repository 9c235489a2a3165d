"""The service's worker that sends each summary when its hour comes."""

from typing import TYPE_CHECKING

from limnos.monitor import record
from limnos.monitor.notify import outbox
from limnos.monitor.store import forecasts
from limnos.watch.policy import Event

if TYPE_CHECKING:
    from limnos.monitor.service import Service


def send_due(service: "Service") -> None:
    """The slow part, a forecast or a week's review, is done without the ponds' lock."""
    watcher, clock = service.watcher, record.farm_clock(service)
    messenger = watcher.messenger
    if (due := messenger.summary_due(clock)) is None:
        return
    service.catch_up()
    if due is Event.EVENING:
        tonight = service.learning.tonight(clock.now)
        watcher.tell(lambda messenger: messenger.evening(tonight, clock))
        with service.database.writing() as connection:
            forecasts.keep(connection, tonight)
    else:
        review = record.review(service, clock.now) if messenger.wants_review(clock) else None
        readings = record.arrivals(service, clock, messenger.unreported_since(clock.now))
        watcher.tell(lambda messenger: messenger.morning(readings, review, clock))
        with service.database.writing() as connection:
            outbox.drop_old(connection, clock.now)
