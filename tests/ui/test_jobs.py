"""The form that starts a job, and the job's card."""

import io
import re

import pandas as pd
from playwright.sync_api import expect

from tests import nets
from tests.live import Service
from tests.ui.visitor import AMOUNT, HOUSING, METADATA, applicants


def newest_job(me):
    return me.service.get("/jobs").json()["jobs"][0]


def test_every_kind_of_job_in_the_api_has_a_form(me):
    paths = me.service.get("/openapi.json").json()["paths"].values()
    posts = [path["post"] for path in paths if "202" in path.get("post", {}).get("responses", ())]
    page = me.open_credit(view="analyses")
    expect(page.get_by_role("radio")).to_have_count(len(posts))
    for post in posts:
        me.pick_kind(post["summary"])
        expect(page.get_by_role("button", name="Start")).to_be_visible()


def test_a_new_option_gets_a_control_from_its_schema(me):
    document = me.service.get("/openapi.json").json()
    document["components"]["schemas"]["CvtRequest"]["properties"] |= {
        "rounds": {"type": "array", "items": {"type": "integer"}},
        "mood": {"enum": ["calm", "wild"], "type": "string", "default": "calm"},
        "careful": {"type": "boolean", "default": False},
        "costs": {"type": "object", "additionalProperties": {"type": "number"}},
    }
    me.page.route("**/openapi.json", lambda route: route.fulfill(json=document))
    page = me.open_credit(view="analyses", kind="cvt")
    page.get_by_text("More options").click()
    page.get_by_label("Rounds 1", exact=True).fill("3")
    page.get_by_label("Mood").select_option(label="wild")
    page.get_by_label("Careful").check()
    me.click("Add to Costs")
    page.get_by_label("Name of Costs 1").fill("miss")
    page.get_by_label("Costs 1", exact=True).fill("2,5")
    with page.expect_request("**/explain/cvt") as request:
        me.click("Start")
    given = {"rounds": [3], "mood": "wild", "careful": True, "costs": {"miss": 2.5}}
    assert request.value.post_data_json == {**given, "model": me.model, "dataset": me.data}


def test_fairness_is_asked_for_with_controls_and_its_card_shows_them(me):
    page = me.open_credit()
    me.pick_kind("Fairness")
    me.click("Start")
    expect(page.get_by_role("alert")).to_contain_text("Protected")
    me.tick("Protected", "age")
    expect(page.get_by_role("alert")).to_be_hidden()
    me.click("+ Add an intersection")
    for column in ("sex", "age"):
        me.tick("Intersection 1", column)
    page.get_by_label("Cuts of age 1", exact=True).fill("25")
    me.click("Start")
    expect(page.get_by_role("alert")).to_contain_text("favourable")
    me.tick("Favourable", "good")
    me.choose("Label", "outcome")
    page.get_by_label("Threshold").fill("0,4")
    card = me.start()

    asked = {"protected": ["age", ["sex", "age"]], "cuts": {"age": [25]}, "threshold": 0.4}
    assert asked.items() <= newest_job(me)["options"].items()
    for shown in ("Protected age, sex & age", "Cuts age: 25", "Favourable good", "Threshold 0.4"):
        expect(card.get_by_label("Options")).to_contain_text(shown)
    expect(card).to_contain_text("credit.onnx · applicants.csv")
    expect(card.locator("figure svg")).to_be_visible()


def test_a_wrong_option_is_refused_in_plain_words(me):
    page = me.open_credit(view="analyses", kind="cvt")
    page.get_by_text("More options").click()
    for text, said in (("2.5", "not a whole number"), ("0", "top_k")):
        page.get_by_label("Top k").fill(text)
        me.click("Start")
        expect(page.get_by_role("alert")).to_contain_text(said)
        expect(page.get_by_role("alert")).not_to_contain_text(re.compile(r"\b(int|dict|str)\b"))


def test_a_double_click_starts_one_job(me):
    page = me.open_credit(view="analyses", kind="cvt")
    page.get_by_role("button", name="Start").dblclick(delay=200)
    expect(page.locator(".job").first).to_contain_text("succeeded")
    assert me.service.get("/jobs").json()["total"] == 1


def test_a_reload_keeps_the_tab_the_figure_and_the_report(me):
    page = me.open_credit(row=9)
    me.pick_kind("CVT")
    card = me.start()
    card.get_by_role("combobox").select_option(label="The best paths")
    page.reload()
    expect(card.locator("svg")).to_have_attribute("aria-label", "The best paths")
    assert b"CVT report" in me.saved(card.get_by_role("button", name="Download report"))

    card.get_by_role("link", name="Open report").click()
    page.reload()
    expect(page.locator(".summary")).to_contain_text("credit.onnx")
    expect(page.locator(".summary")).to_contain_text("applicants.csv")
    page.go_back()
    me.tab("Explain a row")
    expect(me.cell(AMOUNT)).to_have_value("3009")


def test_a_batch_is_downloaded(me):
    me.open_credit(view="analyses", kind="batch")
    me.tick("Keep", "sex")
    card = me.start()
    table = pd.read_csv(io.BytesIO(me.saved(card.get_by_role("button", name="Rows as CSV"))))
    assert len(table) == 60
    assert {"sex", "prediction", HOUSING} <= set(table)


def test_a_repair_leads_to_its_new_model(me):
    page = me.open_credit(view="analyses", kind="prune")
    page.get_by_label("Keep", exact=True).fill("0,5")
    page.get_by_text("More options").click()
    page.get_by_label("Steps").fill("0")
    me.start().get_by_role("link", name="Use the new model").click()
    expect(me.prediction).to_be_visible()
    assert sum(layer["width"] for layer in me.chosen_model()["layers"][1:-1]) == 6


def test_a_mitigation_is_asked_for_and_its_new_model_is_the_one_that_it_made(me):
    page = me.open_credit(applicants(400), view="analyses", kind="mitigate")
    me.tick("Protected", "age")
    me.tick("Favourable", "good")
    page.get_by_label("Min ratio").fill("0,5")
    page.get_by_text("More options").click()
    page.get_by_label("Steps").fill("40")
    card = me.start()
    expect(card.locator(".findings").first).to_contain_text("For “age”, the impact ratio goes from")
    card.get_by_role("link", name="Use the new model").click()
    expect(me.prediction).to_be_visible()
    job, chosen = newest_job(me), me.chosen_model()
    assert {"protected": ["age"], "min_ratio": 0.5, "steps": 40}.items() <= job["options"].items()
    assert (chosen["made_by"], chosen["made_from"]) == (job["job_id"], me.model)


def test_a_job_is_cancelled_and_deleted(me, tmp_path):
    with Service(tmp_path, "api", api_processes=1) as workerless:
        me.service = workerless
        page = me.open_credit(metadata=METADATA, view="analyses", kind="cvt")
        card = me.start()
        expect(card.get_by_role("progressbar")).to_be_visible()
        me.click("Cancel")
        expect(card.get_by_role("status")).to_have_text("cancelled")
        me.click("Delete")
        me.click("Delete for good")
        expect(page.get_by_text("No analyses yet")).to_be_visible()


def test_two_models_are_compared(me):
    me.store("model", "challenger.onnx", nets.mlp([6, 5, 1], "Tanh"), METADATA)
    page = me.open_credit(view="analyses", kind="compare")
    against = page.get_by_role("group", name="Against").get_by_label("Model")
    against.select_option(index=2)
    card = me.start()
    expect(card.get_by_label("Options")).to_contain_text("Against challenger.onnx")
    card.get_by_role("link", name="Open report").click()
    expect(page.locator(".summary")).to_contain_text("challenger.onnx")
