"""What is shown is always of the row and the model that are named."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests import nets
from tests.ui.visitor import AMOUNT, DURATION, HOUSING, applicants, csv_of


def numbers_in(locator):
    texts = locator.all_text_contents()
    return [float(text.replace("\N{MINUS SIGN}", "-")) for text in texts]


def explained(me, method, instance, **options):
    body = {"model": me.model, "instance": instance, **options}
    return me.service.post(f"/explain/{method}", json=body).json()["explanations"][0]


def test_the_waterfall_and_the_reasons_are_the_services(me):
    reasons = [{"columns": [AMOUNT, DURATION, "age", HOUSING], "code": "R7", "text": "Everything"}]
    page, row = me.open_credit(metadata={"reasons": reasons}, row=7), applicants()[6]
    predicted = explained(me, "fcp", row)["prediction"]
    expect(me.prediction).to_have_text(predicted)
    whys = {c: explained(me, "shapley", row, reference=me.data, target=c) for c in ("good", "bad")}
    for target, why in whys.items():
        page.locator("#target").select_option(label=target)
        expect(page.locator("#why .answer > :not(.veiled)")).to_contain_text(f"of '{target}'")
        steps = sorted(why["contributions"], key=lambda step: -abs(step))
        shown = numbers_in(page.locator("#why .amount"))
        assert shown == pytest.approx([why["base"], *steps, why["score"]], abs=1e-3)
        expect(page.locator("#reasons li", has_text="R7 Everything")).to_have_count(
            len(why["reasons"])
        )
    assert page.locator("#why").bounding_box()["x"] < page.locator("#made-of").bounding_box()["x"]
    assert me.saved(page.get_by_label("Download as PNG: Why")).startswith(b"\x89PNG")


def test_a_bad_cell_is_marked_and_blocks_no_other_row(me):
    rows = applicants(1000)
    rows[399][1] = "twelve"
    page = me.open_credit(rows, row=900)
    expect(me.cell(AMOUNT)).to_have_value("3900")
    expect(me.prediction).to_have_text(explained(me, "fcp", rows[899])["prediction"])
    expect(page.locator("#why")).to_contain_text("999 reference rows")

    page.locator("#row-number").fill("400")
    expect(me.cell(DURATION)).to_have_value("twelve")
    expect(me.cell(DURATION)).to_have_attribute("aria-invalid", "true")
    expect(me.cell(AMOUNT)).to_have_value("3400")
    expect(page.get_by_role("alert")).to_contain_text("Row 400 has no prediction")
    expect(me.prediction).to_be_hidden()
    me.cell(DURATION).fill("12")
    expect(page.get_by_text("Row 400, edited: prediction")).to_be_visible()

    page.locator("#row-number").fill("1001")
    expect(page.get_by_role("alert")).to_contain_text("There is no row 1001")
    expect(me.prediction).to_be_hidden()


def test_errors_and_the_report_call_a_row_by_its_number(me):
    page = me.open_credit(row=42)
    me.cell(AMOUNT).fill("1e300")
    expect(page.get_by_role("alert")).to_contain_text("Row 42")
    me.cell(AMOUNT).fill("1234")
    page.get_by_role("link", name="Open report").click()
    for _ in range(2):
        expect(page.get_by_role("heading", name="Row 42").first).to_contain_text("Why")
        expect(page.locator(".summary")).to_contain_text("credit.onnx")
        expect(page.locator(".summary")).to_contain_text("applicants.csv, edited")
        expect(page.locator(".findings")).to_have_css("border-left-width", "4px")
        assert not re.search(r"[Rr]ow 1\b", page.locator("body").inner_text())
        page.reload()
    page.get_by_role("link", name="Back").click()
    expect(me.cell(AMOUNT)).to_have_value("1234")


@pytest.mark.parametrize(("row", "held"), [("2", "**/explain/**"), ("50", "**/instances?*")])
def test_while_a_row_loads_nothing_of_the_last_can_be_read(me, row, held):
    page = me.open_credit()
    for place in ("#why", "#made-of", "#network", "#neuron"):
        expect(page.locator(place)).to_contain_text("3001")
    with me.holding(held) as asked:
        page.locator("#row-number").fill(row)
        asked()
        assert not re.search("3001|prediction (good|bad)", me.readable("#view"))
        expect(page.locator(".veiled:has(#prediction)")).to_have_css("filter", "blur(6px)")
    expect(page.locator("#why")).to_contain_text(str(3000 + int(row)))


def test_after_a_failed_switch_the_other_model_does_not_answer(me):
    gone = me.store("model", "gone.onnx", nets.mlp([2, 3, 2]))
    page = me.open_credit()
    expect(me.prediction).to_be_visible()
    me.service.delete(f"/models/{gone}")
    me.choose("Stored models", "gone.onnx")
    expect(page.get_by_role("alert")).to_contain_text("There is no model")
    for tab in ("Set up", "Explain"):
        me.tab(tab)
        assert me.readable("#view") == ""
    me.tab("Analyses")
    expect(page.get_by_text("Choose a model and a data set first.")).to_be_visible()
    me.choose("Stored models", "credit.onnx")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_figure_that_fails_leaves_no_old_one(me):
    page = me.open_credit()
    expect(page.locator("#network svg")).to_be_visible()
    page.route("**/figures/network", lambda route: route.abort())
    me.click("Next row")
    expect(page.locator("#network")).to_contain_text("The service does not answer.")
    expect(page.locator("#network svg")).to_have_count(0)
    page.unroute("**/figures/network")
    me.click("Try again")
    expect(page.locator("#network svg")).to_contain_text("3002")


def test_numbers_are_read_as_they_were_meant(me):
    page = me.open_credit()
    meant = {"4153,50": "4153.5", "1,088,500": "1088500", "1.234,5": "1234.5", "2 500": "2500"}
    for text, value in meant.items():
        me.cell(AMOUNT).fill("")
        me.cell(AMOUNT).press_sequentially(text)
        expect(page.locator("#why .value").get_by_text(value, exact=True).first).to_be_visible()
    for text, problem in {"4,153": "could be 4.153 or 4153", "1,2,3": "is not a number"}.items():
        me.cell(AMOUNT).fill(text)
        expect(page.locator("#fields")).to_contain_text(problem)
        expect(me.prediction).to_be_hidden()
    me.click("Undo edits")
    expect(me.cell(AMOUNT)).to_have_value("3001")


def test_a_large_prediction_keeps_its_digits(me):
    layers = [(np.float32([[1]]), np.float32([0])), (np.float32([[1]]), np.float32([1_088_500]))]
    me.open(model=me.store("model", "price.onnx", nets.chain(layers, last=None)))
    expect(me.prediction).to_have_text("1,088,500")


def test_a_threshold_changes_the_decision_and_its_rule(me):
    page = me.open_credit()
    for threshold, decision in (("0.001", "bad"), ("0.999", "good")):
        page.get_by_label("Threshold").fill(threshold)
        expect(page.locator("#rule")).to_contain_text(f"above {threshold}")
        expect(me.prediction).to_have_text(decision)


def test_unknown_and_missing_values_are_marked(me):
    rows = applicants()
    rows[0][2:] = ["", "boat"]
    page = me.open_credit(rows)
    for place in ("#fields", "#why", "#made-of"):
        expect(page.locator(f"{place} .mark")).to_have_count(2)
    expect(page.locator("#why tr", has_text="boat")).to_contain_text("unknown to the model")


def test_a_columns_name_is_only_a_name(me):
    names = ["constructor", "`grid`"]
    model = me.store("model", "race.onnx", nets.mlp([2, 3, 2]), {"features": names})
    page = me.open(model=model, data=me.store("data", "laps.csv", csv_of(names, [[1, 2], [3, 5]])))
    for place in ("#fields", "#why", "#made-of"):
        expect(page.locator(place)).to_contain_text("constructor")
    expect(page.locator(".mark")).to_have_count(0)
    me.cell("`grid`").fill("pole")
    expect(page.get_by_role("alert")).to_contain_text("“`grid`”")


def test_scores_are_labelled_and_of_one_head(me):
    page = me.open(model=me.service.upload("extend_two_heads"))
    [classifier, regression] = me.chosen_model()["heads"]
    expect(page.locator("#scores .chip")).to_have_count(len(classifier["classes"]))
    page.locator("#head").select_option(label=regression["name"])
    expect(page.locator("#rule")).to_contain_text(regression["name"])
    expect(page.locator("#scores")).to_be_hidden()

    me.drop({"logits.onnx": (nets.CORPUS / "torch_opset11_logits" / "model.onnx").read_bytes()})
    expect(page.locator("#scores")).to_contain_text("logit")


def test_several_labels_and_left_out_outputs_are_named(me):
    me.model = me.service.upload("decide_multilabel", classes=["fire", "flood", "theft"])
    row = [-0.54, 0.36, 1.3, 0.95]
    assert explained(me, "fcp", row)["prediction"] == [0, 1, 1]
    page = me.open(model=me.model, data=me.store("data", "rows.csv", csv_of("abcd", [row] * 2)))
    expect(me.prediction).to_have_text("flood, theft")

    me.drop({"agent.onnx": (nets.CORPUS / "sampled_side_output" / "model.onnx").read_bytes()})
    expect(page.locator("#rule")).to_contain_text("is left out")


def test_any_neuron_is_reached_and_its_card_is_on_the_screen(me):
    model = me.store("model", "wide.onnx", nets.mlp([3, 12, 512, 2], "Tanh"))
    page = me.open(model=model, data=me.store("data", "rows.csv", b"1,2,3\n3,1,1\n"))
    card = page.locator("#neuron")
    for index in (11, 0):
        page.get_by_role("button", name=f"hidden_1[{index}]:").click()
        expect(card).to_contain_text(f"Neuron hidden_1[{index}]")
        expect(card.get_by_role("table")).to_be_in_viewport(ratio=1)
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("button", name="hidden_1[1]:", pressed=True)).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(card).to_contain_text("Neuron hidden_2[")
    page.locator("#neuron-index").fill("511")
    expect(page.get_by_role("button", name="hidden_2[511]:", pressed=True)).to_be_visible()
    page.get_by_label("Show why").check()
    expect(card).to_contain_text("Why neuron hidden_2[511]")


def test_long_names_keep_their_size_and_break_between_words(me):
    page = me.open_credit()
    for place in ("#why", "#made-of", "#network", "#neuron"):
        expect(page.locator(place)).to_contain_text("3001")
    measured = page.evaluate(
        """() => {
            const walker = document.createTreeWalker(document.querySelector("#view"), 4);
            const found = [];
            while (walker.nextNode()) {
                const [text, range] = [walker.currentNode, new Range()];
                const scale = text.parentElement.getScreenCTM?.().a ?? 1;
                const size = parseFloat(getComputedStyle(text.parentElement).fontSize) * scale;
                for (const { 0: word, index } of text.data.matchAll(/[a-z]+/gi)) {
                    range.setStart(text, index);
                    range.setEnd(text, index + word.length);
                    const lines = new Set([...range.getClientRects()].map(({ top }) => top)).size;
                    if (lines) found.push([word, size, lines]);
                }
            }
            return found;
        }"""
    )
    assert "deutsche" in [word for word, *_ in measured]
    assert [each for each in measured if each[1] < 10 or each[2] > 1] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_input_of_steps_by_variables_is_summed_by_either(me):
    graph = nets.Graph()
    model = graph.model(graph.MatMul(graph.Flatten(graph.input(3, 2)), graph.normal(6, 1)))
    axes = [
        {"name": "month", "labels": ["jan", "feb", "mar"]},
        {"name": "variable", "labels": ["debt", "pay"]},
    ]
    data = me.store("data", "rows.csv", b"1,2,3,4,5,6\n2,1,1,3,2,2\n")
    page = me.open(model=me.store("model", "history.onnx", model, {"axes": axes}), data=data)
    expect(page.locator("#grid svg")).to_contain_text("feb")
    page.get_by_label("Sum by").select_option(label="variable")
    expect(page.locator("#made-of th")).to_have_count(2)
    expect(page.locator("#why tr:not(.total)")).to_have_count(2)
