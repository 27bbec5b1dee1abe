"""Someone at the page, and the files that they bring."""

import json
from base64 import b64encode
from contextlib import contextmanager
from urllib.parse import urlencode

import numpy as np
from playwright.sync_api import expect

from tests import nets
from tests.live import until

AMOUNT, DURATION, HOUSING = (
    "credit_amount_in_deutsche_marks_at_application",
    "duration_of_the_credit_in_months",
    "housing",
)
CREDIT = nets.mlp([6, 8, 4, 1], "Tanh", seed=3)
ENCODING = [
    {"column": AMOUNT, "center": 4000, "scale": 1500},
    {"column": DURATION, "center": 24, "scale": 10},
    {"column": "age", "center": 40, "scale": 12, "fill": 40},
    {"column": HOUSING, "one_hot": ["own", "rent", "free"]},
]
METADATA = {"encoding": ENCODING, "classes": ["good", "bad"]}


def applicants(count=60):
    """Instances of the credit model. Row n borrows 3000 + n."""
    random = np.random.default_rng(0)
    return [
        [3000 + n, int(random.integers(6, 48)), int(random.integers(19, 70)), housing]
        for n, housing in enumerate(random.choice(["own", "rent", "free"], count).tolist(), 1)
    ]


def csv_of(header, rows):
    return "".join(",".join(map(str, line)) + "\n" for line in [header, *rows]).encode()


def applicants_csv(rows):
    more = [[*row, "fm"[n % 2], ["good", "bad"][n % 3 == 0]] for n, row in enumerate(rows)]
    return csv_of([AMOUNT, DURATION, "age", HOUSING, "sex", "outcome"], more)


class Visitor:
    def __init__(self, page, service):
        self.page, self.service = page, service
        self.prediction = page.locator("#prediction")

    def open(self, **address):
        """Go to the page, having given it the service's key."""
        self.page.goto(f"{self.service.url}/v2/health/live")
        self.page.evaluate("key => sessionStorage.setItem('pellucid.key', key)", self.service.key)
        self.page.goto(f"{self.service.url}/ui#{urlencode(address)}")
        expect(self.page.get_by_role("tablist")).to_be_visible()
        return self.page

    def open_credit(self, rows=None, metadata=None, **address):
        self.model = self.store("model", "credit.onnx", CREDIT, METADATA | (metadata or {}))
        self.data = self.store("data", "applicants.csv", applicants_csv(rows or applicants()))
        return self.open(model=self.model, data=self.data, **address)

    def store(self, part, name, content, metadata=None):
        """Upload a "model" or "data" as a program would, and give its id."""
        noun, fields = ("model", {"metadata": json.dumps(metadata or {})})
        if part == "data":
            noun, fields = "dataset", {}
        reply = self.service.post(f"/{noun}s", files={part: (name, content)}, data=fields)
        assert reply.ok, reply.text
        return reply.json()[f"{noun}_id"]

    def give_key(self, key):
        self.page.get_by_label("API key", exact=True).fill(key)
        self.click("Continue")

    def drop(self, files):
        self.page.evaluate(
            """files => {
                const dataTransfer = new DataTransfer();
                for (const [name, text] of files) {
                    const bytes = Uint8Array.from(atob(text), (each) => each.charCodeAt(0));
                    dataTransfer.items.add(new File([bytes], name));
                }
                const drop = new DragEvent("drop", { dataTransfer, bubbles: true });
                document.querySelector("main").dispatchEvent(drop);
            }""",
            [[name, b64encode(content).decode()] for name, content in files.items()],
        )

    def click(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def cell(self, column):
        return self.page.locator("#fields").get_by_label(column, exact=True)

    def choose(self, label, text):
        """The option of a select that starts with this text."""
        select = self.page.get_by_label(label, exact=True)
        select.select_option(select.locator("option", has_text=text).first.get_attribute("value"))

    def pick_kind(self, title):
        self.tab("Analyses")
        self.page.locator(".kinds").get_by_text(title, exact=True).click()

    def tick(self, group, name):
        self.page.get_by_label(group, exact=True).get_by_label(name, exact=True).click()

    def start(self):
        """Start the job in the form, and give its card."""
        jobs = self.page.locator(".job")
        before = self.service.get("/jobs").json()["total"]
        self.click("Start")
        expect(jobs).to_have_count(before + 1)
        return jobs.first

    def saved(self, button):
        with self.page.expect_download() as download:
            button.click()
        return download.value.path().read_bytes()

    def chosen_model(self):
        model = self.page.evaluate("new URLSearchParams(location.hash.slice(1)).get('model')")
        return self.service.get(f"/models/{model}").json()

    def readable(self, selector):
        """The text that is not veiled."""
        return self.page.locator(selector).evaluate(
            """element => {
                const copy = element.cloneNode(true);
                for (const veiled of copy.querySelectorAll(".veiled[inert]")) veiled.remove();
                return copy.textContent;
            }"""
        )

    @contextmanager
    def holding(self, pattern):
        """Keep the page's requests from the service. Gives a function that waits for the first."""
        held = []
        self.page.route(pattern, lambda route: held.append(route))
        yield lambda: until(lambda: self.page.wait_for_timeout(20) or held, every=0)
        for route in held:
            route.continue_()
        self.page.unroute(pattern)
