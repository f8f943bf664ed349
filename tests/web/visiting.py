"""A browser's visit to a server."""

from axe_playwright_python.base import AXE_SCRIPT

from tests.web.browsers import ready, sign_in

NO_MODEL = "[embedding]\nenabled = false\n"
ZONE = "America/Los_Angeles"  # The browser's. Its evening is the next day in UTC.
# Only the violations leave the page, since the whole report is slow to hand over.
_VIOLATIONS = "axe.run({resultTypes: ['violations']}).then((report) => report.violations)"


class Visit:
    def __init__(self, page, server, signed_in):
        self.page, self.server, self.troubles = page, server, []
        self.dialog = page.get_by_role("dialog")
        page.on("console", lambda message: message.type == "error" and self.troubles.append(message.text))
        page.on("pageerror", self.troubles.append)
        page.on("request", lambda sent: sent.url.startswith(server.url) or self.troubles.append(sent.url))
        if signed_in:
            sign_in(page, server.url, server.owner_token)

    def go(self, address):
        self.page.goto(f"{self.server.url}/#/{address}")
        ready(self.page)
        return self.page

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def settle(self):
        ready(self.page)

    def top_of(self, element):
        return element.bounding_box()["y"]

    def sign_in_with(self, token):
        self.page.get_by_label("Token").fill(token)
        self.press("Sign in")

    def expect_refusals(self, *statuses):
        """Chromium logs each failed request as a console error."""
        assert len(self.troubles) == len(statuses)
        assert all(str(status) in trouble for status, trouble in zip(statuses, self.troubles, strict=True))
        self.troubles.clear()

    def overlook(self, *signs):
        """For failed requests whose number depends on timing."""
        self.troubles[:] = [
            trouble for trouble in self.troubles if not any(str(sign) in str(trouble) for sign in signs)
        ]

    def check_access(self):
        ready(self.page)
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE_SCRIPT)
        found = self.page.evaluate(_VIOLATIONS)
        serious = [violation for violation in found if violation["impact"] in ("serious", "critical")]
        assert [(violation["id"], violation["nodes"][0]["html"]) for violation in serious] == [], self.page.url
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), self.page.url
