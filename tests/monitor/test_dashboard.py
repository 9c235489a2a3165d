"""The dashboard in Chromium."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

NASTY = '<img src=x onerror="document.title=1"> 1号塘 ' + "w" * 60

expect.set_options(timeout=60_000)


@contextmanager
def visit(browser, server, width=1280):
    """A page that can reach nothing but `server`, and must not try to."""
    strays = []
    with browser.new_context(viewport={"width": width, "height": 900}, base_url=server.url) as tab:
        tab.route(
            lambda url: not url.startswith(server.url + "/"),
            lambda route: (strays.append(route.request.url), route.abort()),
        )
        page = tab.new_page()
        page.on("pageerror", lambda error: strays.append(error))
        page.on(
            "console", lambda note: "Content Security" in note.text and strays.append(note.text)
        )
        yield page
    assert strays == []


def rows(site, *values):
    now = datetime.now(UTC)
    return [
        {"site": site, "time": (now - timedelta(minutes=15 * back)).isoformat(), "do": do}
        for back, do in enumerate(reversed(values))
    ]


def test_a_farm_at_phone_and_desktop_widths(serve, browser, webhook):
    server = serve(settings=f'channels.phone.url = "{webhook.url}"\n[ponds.quiet]', token="secret")
    for width in (360, 1280):
        low = f"{NASTY} {width}"
        server.http.post("/api/readings", json=rows("fine", 8, 7.5) + rows(low, 3.4, 2.96))
        with visit(browser, server, width) as page:
            page.goto("/")
            page.get_by_label("Token").fill("secret")
            page.get_by_role("button", name="Sign in").click()
            expect(page.locator(".pond .badge").last).to_have_text("OK")
            expect(page.locator(".pond .badge").nth(-2)).to_have_text("Unknown")
            card = page.locator(".pond", has_text=low)
            expect(card.locator(".do")).to_have_text("2.9")
            card.scroll_into_view_if_needed()
            expect(card.locator(".chart svg text[font-weight=bold]", has_text="3")).to_have_text(
                "3"
            )
            assert page.evaluate("document.documentElement.scrollWidth") == width
            assert page.locator("main img").count() == 0

            expect(page).to_have_title("(1) Limnos")
            page.get_by_role("button", name="Acknowledge", exact=True).click()
            expect(page).to_have_title("Limnos")
            assert all(alert["acknowledged"] for alert in server.items("/api/alerts"))


def test_a_first_visit_an_upload_and_a_lost_server(serve, browser, webhook):
    server = serve(settings=f'channels.phone.url = "{webhook.url}"')
    webhook.status = 500
    with visit(browser, server) as page:
        page.goto("/docs")
        expect(page.get_by_text("/api/overview")).to_be_visible()
        page.goto("/")
        sample = page.locator("#sample", has_text="north").text_content()
        assert server.http.post("/api/readings", content=sample).json()["stored"] == 1

        file = {
            "name": "east.csv",
            "mimeType": "text/csv",
            "buffer": b"time,do\n2026-06-01 10:00,5",
        }
        page.get_by_label("Files of readings").set_input_files(file)
        page.get_by_role("button", name="Upload").click()
        expect(page.locator(".pond .site")).to_have_text(["east", "north"])
        page.get_by_role("button", name="Send a test message").click()
        expect(page.locator("#faults")).to_contain_text("The channel phone is failing")

        server.stop()
        expect(page.get_by_text("No connection to the server")).to_be_in_viewport()
        server.start()
        expect(page.locator("#lost")).to_be_hidden()


def test_the_demo(serve, cli, tmp_path):
    server = serve("--demo", "--database", "demo.db")
    overview = server.http.get("/api/overview").json()
    assert len(overview["ponds"]) == 6
    assert ("East", "probe") in [(alert["site"], alert["kind"]) for alert in overview["alerts"]]
    assert "Simulated" in server.http.get("/").text
    server.stop()
    again = cli("serve", "--demo", "--database", "demo.db", "--port", 0, code=2, cwd=tmp_path)
    assert "already has readings" in again.stderr
