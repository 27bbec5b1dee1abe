"""What visitors find stored, and who they are."""

import re

from playwright.sync_api import expect

from tests import nets
from tests.ui.visitor import Visitor


def test_a_new_visitor_has_nothing_chosen_for_them(me):
    me.store("model", "churn.onnx", nets.mlp([2, 3, 2]))
    me.store("data", "weather.csv", b"1,2\n3,4\n")
    page = me.open()
    expect(page.get_by_label("Stored models")).to_contain_text("churn.onnx")
    expect(page.get_by_text("Start with a model")).to_be_visible()
    expect(page.locator("option:checked")).to_have_text(["Choose…", "Choose…"])


def test_uploads_of_one_file_name_are_told_apart(me):
    for seed in range(3):
        me.store("model", "model.onnx", nets.mlp([2, 3, 2], seed=seed))
    options = me.open().get_by_label("Stored models").locator("option", has_text="model.onnx")
    expect(options).to_have_count(3)
    assert len(set(options.all_text_contents())) == 3


def test_the_demo_is_one_click_away(me, shared_service):
    me.service = shared_service
    me.open().get_by_role("link", name="Open iris with its data").click()
    expect(me.prediction).to_have_text("setosa")


def test_another_browser_sees_file_names_and_renames_and_deletes(me, new_tab):
    me.open()
    me.drop({"model.onnx": nets.mlp([2, 3, 2]), "march.csv": b"1,2\n3,4\n"})
    expect(me.page.locator("#row-count")).to_have_text("of 2")
    expect(me.prediction).to_be_visible()

    other = Visitor(new_tab(), me.service)
    page = other.open(view="library")
    model, data = (page.get_by_role("list", name=name) for name in ("Models", "Data sets"))
    expect(model).to_contain_text(re.compile(r"model\.onnx.*uploaded .*\d{4}.*kept until deleted"))
    expect(data).to_contain_text(re.compile(r"march\.csv.*expires .*\d{4}"))
    model.get_by_role("button", name="Rename").click()
    page.get_by_label("New title").fill("Churn, first try")
    other.click("Save")
    expect(page.get_by_label("Stored models")).to_contain_text("Churn, first try")
    data.get_by_role("button", name="Delete").click()
    other.click("Delete for good")
    expect(data.get_by_role("listitem")).to_have_count(0)

    me.page.reload()
    expect(me.page.get_by_label("Stored models")).to_contain_text("Churn, first try")
    expect(me.page.get_by_role("alert")).to_contain_text("There is no data set")


def test_a_key_is_asked_for_in_plain_words_and_shows_only_its_team(me, shared_service):
    me.store("model", "ours.onnx", nets.mlp([2, 3, 2]))
    page = me.open()
    me.click("Change key")
    page.goto(me.service.url)
    expect(page.get_by_text("This service needs an API key")).to_be_visible()
    page.keyboard.press("Escape")
    me.give_key("wrong")
    expect(page.get_by_role("alert")).to_have_text("The service does not know that key.")
    assert not re.search("Authorization|Bearer|header", page.locator("body").inner_text())

    me.give_key(me.service.key)
    expect(page.locator("#caller")).to_contain_text(f"in team {me.service.team}")
    me.choose("Stored models", "ours.onnx")
    expect(me.prediction).to_be_visible()
    me.click("Change key")
    me.give_key(shared_service.new_team().key)
    expect(page.get_by_role("alert")).to_contain_text("There is no model")
    assert "ours.onnx" not in page.content()
