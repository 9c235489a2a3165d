"""Answers, through the API and by a message's link."""

import re

import pytest
from starlette.testclient import TestClient

from limnos.monitor.store import answers
from limnos.water.moments import HOUR, MINUTE

TOKEN = "a-long-enough-secret-token"


def post(http, *rows):
    http.post("/api/readings", json=list(rows)).raise_for_status()
    return {alert["site"]: alert for alert in http.get("/api/alerts?open=true").json()["items"]}


def given(http, alert):
    with http.service.database.reading() as connection:
        return answers.find(connection, [alert]).get(alert, [])


@pytest.fixture
def linked(farm, clock, webhook, eventually):
    """A service with a token and two low ponds, a phone that is not signed in, and north's link."""
    channels = {"night-hand": {"url": webhook.url}}
    with farm(TOKEN, address="http://localhost/", channels=channels) as http:
        phone = TestClient(http.app, base_url="http://localhost")
        http.headers["Authorization"] = f"Bearer {TOKEN}"
        post(http, clock.row(2.5), clock.row(2.6, "south", after=0))
        (line,) = eventually(lambda: webhook.lines("LOW OXYGEN, north"))
        yield http, phone, re.search(r" (http://localhost/answer/\S+)$", line)[1]


def test_a_link_changes_nothing_until_a_button_is_pressed(linked, clock):
    http, phone, link = linked
    page = phone.get(link + "?answer=seen")
    assert (page.status_code, phone.head(link).status_code) == (200, 200)
    assert "north" in page.text
    assert "south" not in page.text
    assert post(http)["north"]["acknowledged"] is None

    page = phone.post(link, data={"answer": "aerator_on", "by": "<b>老李", "until": "22:15"})
    assert "Aerator on at 21:15, by &lt;b&gt;老李. It holds until 03:15." in page.text
    assert [bool(alert["acknowledged"]) for _, alert in sorted(post(http).items())] == [True, False]
    phone.post(link, data={"answer": "undo"})
    north = post(http)["north"]
    assert north["acknowledged"] is None
    assert [(each.kind, each.by, each.time) for each in given(http, north["id"])] == [
        ("aerator_on", "<b>老李", clock.now),
        ("undone", "night-hand", clock.now),
    ]


def test_a_link_is_good_for_its_own_pond_alone_and_expires(linked, clock):
    http, phone, link = linked
    north, south = (post(http)[site]["id"] for site in ("north", "south"))
    for wrong in (link.replace(f"/{north}-", f"/{south}-"), link[:-1], link + "é", link[:24] + "x"):
        assert phone.get(wrong).status_code == 404
        assert phone.post(wrong, data={"answer": "seen"}).status_code == 404
    assert phone.get("/api/overview").status_code == 401
    assert phone.post(f"/api/alerts/{north}/acknowledge").status_code == 401
    assert phone.post(link, data={"answer": "what"}).status_code == 422
    clock.now += 12 * HOUR + MINUTE
    assert phone.post(link, data={"answer": "seen"}).status_code == 410
    assert given(http, north) == given(http, south) == []


def test_a_snooze_survives_a_restart_and_ends_on_time(farm, clock, webhook, eventually, database):
    settings = {"database": database, "channels": {"phone": {"url": webhook.url}}}
    with farm(**settings) as http:
        post(http, clock.row(2.5))
        eventually(webhook.lines)
        for bad in ({}, {"until": "20:00"}, {"minutes": 721}, {"until": "2026-06-20T21:00"}):
            assert (
                http.post("/api/alerts/1/answer", json={"answer": "snooze"} | bad).status_code
                == 422
            )
        for _ in range(2):
            snooze = {"answer": "snooze", "until": "22:00", "by": "keeper"}
            assert http.post("/api/alerts/1/answer", json=snooze).json()["acknowledged"]
        assert [each.until - clock.now for each in given(http, 1)] == [45 * MINUTE]
        assert http.post("/api/alerts/9/answer", json=snooze).status_code == 404
    with farm(**settings) as http:
        assert post(http, clock.row(2.6), clock.row(2.5))["north"]["acknowledged"]
        assert post(http, clock.row(2.4))["north"]["acknowledged"] is None
        eventually(lambda: webhook.lines("LOW OXYGEN, reminder"))
        assert http.post("/api/alerts/1/acknowledge").json()["acknowledged"]
        assert http.delete("/api/alerts/1/answer").json()["acknowledged"] is None
    assert len(webhook.lines()) == 2
