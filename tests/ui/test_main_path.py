"""From files to a filed report: in Firefox too, and on Redis."""

import json

import pytest
from playwright.sync_api import expect

from tests.live import Redis, Service
from tests.ui.firefox import firefox
from tests.ui.visitor import AMOUNT, CREDIT, METADATA, applicants, applicants_csv

FILES = {
    "credit.onnx": CREDIT,
    "metadata.json": json.dumps(METADATA).encode(),
    "applicants.csv": applicants_csv(applicants()),
}


@pytest.fixture(scope="module")
def on_redis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("on-redis")
    keys = {"api_keys": "both", "explain_keys": "reader"}
    with (
        Redis(folder / "redis") as redis,
        Service(folder, redis_url=redis.url, api_processes=1, **keys) as service,
    ):
        yield service


def test_from_files_to_a_validation_pack_on_redis(me, on_redis):
    me.service = on_redis
    page = me.open()
    me.drop(FILES)
    expect(me.cell(AMOUNT)).to_have_value("3001")
    page.locator("#row-number").fill("30")
    expect(me.cell(AMOUNT)).to_have_value("3030")
    me.cell(AMOUNT).fill("4153,50")
    expect(page.locator("#why")).to_contain_text("4153.5")
    expect(page.locator("#network")).to_contain_text("4153.5")
    page.get_by_role("button", name="hidden_2[1]:").click()
    expect(page.locator("#neuron")).to_contain_text("Neuron hidden_2[1]")

    me.tab("Set up")
    me.tick("Favourable", "good")
    me.click("Save")
    expect(page.get_by_text("Saved as a new model")).to_be_visible()
    me.pick_kind("Validation pack")
    me.tick("Protected", "sex")
    me.start().get_by_role("link", name="Open report").click()
    expect(page.locator(".topic")).to_have_count(4)
    page.reload()
    expect(page.locator(".findings")).to_contain_text("By “sex”")
    expect(page.locator(".findings")).to_have_css("border-left-width", "4px")


def test_a_key_that_may_only_explain_is_offered_nothing_else(me, on_redis):
    me.service = on_redis
    page = me.open_credit()
    me.click("Change key")
    me.give_key("reader")
    expect(me.prediction).to_be_visible()
    me.tab("Library")
    expect(page.get_by_role("link", name="credit.onnx").first).to_be_visible()
    for name in ("Upload", "Rename", "Delete"):
        expect(page.get_by_role("button", name=name)).to_have_count(0)
    me.pick_kind("Fairness")
    expect(page.locator(".kinds")).not_to_contain_text("Prun")


def test_from_files_to_a_validation_pack_in_firefox(service, tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    with firefox(tmp_path / "profile") as tab:
        tab.go(service.url)
        tab.type_over("[type=password]", service.key)
        tab.click("button", "Continue")
        tab.upload("#model-source input", *(tmp_path / name for name in FILES))
        tab.find("#why", "3001")
        tab.type_over("#row-number", "30")
        tab.find("#why", "3030")
        tab.type_over("#fields input", "4153,50")
        tab.find("#why", "4153.5")
        tab.find("#network svg", "4153.5")
        tab.click("#network-neuron-2-1")
        tab.find("#neuron h3", "Neuron hidden_2[1]")

        tab.click("[role=tab]", "Set up")
        tab.click("[aria-label=Favourable] label", "good")
        tab.click("button", "Save")
        tab.find(".notice", "Saved as a new model")
        tab.click("[role=tab]", "Analyses")
        tab.click(".kinds label", "Validation pack")
        tab.click("[aria-label=Protected] label", "sex")
        tab.click("button", "Start")
        tab.find(".job figure svg")
        tab.click(".job a", "Open report")
        tab.find(".topic", "Fairness")
        tab.reload()
        tab.find(".findings", "By “sex”")
        assert tab.style(".findings", "border-left-width") == "4px"
        assert tab.errors == []
