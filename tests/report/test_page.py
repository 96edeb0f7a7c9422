"""The report, in headless Chromium."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from scipy import stats
from small_networks import build, labels, model_of, random_network, rows_with_blanks

import smallbn
from smallbn.data.variable import Variable
from smallbn.evaluation.summary import evaluate
from smallbn.report import content
from smallbn.report.page import render

ASIA = smallbn.read_network("asia")
CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and fails on any script error, dialog or request."""
    page, trouble, path = browser.new_page(offline=True), [], tmp_path / "report.html"
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request))

    def show(*arguments):
        path.write_text(render(*arguments), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert not trouble


def click(page, variable, state):
    page.locator(f".card[data-variable='{variable}'] button").nth(state).dispatch_event("click")


def answers(page):
    page.wait_for_selector("#explorer[aria-busy=false]")
    return page.evaluate(
        """Object.fromEntries(all('.card').map((card) => [card.dataset.variable,
            all('button', card).map((button) => Number(button.dataset.probability))]))"""
    )


@pytest.mark.parametrize("count", [1, 5, 37, 70])
def test_clicks_give_the_answers_of_python(show, count):
    network = random_network(count, count, zeros=0.15)
    page = show(model_of([network]))
    for row in (np.full(count, -1), *rows_with_blanks(network, 2, 0, 0.75)):
        for v in np.flatnonzero(row >= 0):
            click(page, v, int(row[v]))
        for v, shown in answers(page).items():
            code, name = row[int(v)], f"v{v}"
            if code >= 0:
                assert shown[code] == 1
            else:
                expected = network.query(name, labels(network, row))["probability"]
                np.testing.assert_allclose(shown, expected, atol=1e-10)
        page.locator("#clear").dispatch_event("click")


def test_impossible_evidence_is_refused_and_a_second_click_undoes(show):
    page = show(model_of([ASIA]))
    lung, either = ASIA.position("lung"), ASIA.position("either")
    page.locator(f".card[data-variable='{lung}'] button").first.click()
    click(page, either, 1)
    assert "impossible that either is no" in page.inner_text("#warning")
    assert page.inner_text("#known") == "Known: lung is yes"
    assert answers(page)[str(either)] == [1, 0]
    click(page, lung, 0)
    assert answers(page)[str(either)][0] == pytest.approx(0.064828)


def test_awkward_names_stay_text_and_fit_their_boxes(show):
    names = [
        "<script>alert(1)</script>",
        "</script><img src=x>{{ 7 * 7 }}",
        "最近三个月内是否曾经前往亚洲地区旅行或居住",
        "How often, on average over the last five years, have you eaten a steak? " * 3,
        "W" * 200,
    ]
    states = ("=1+1", '"><b>' + "是" * 40)
    network = random_network(0, sizes=[2] * 5)
    network = replace(network, variables=tuple(Variable(name, states) for name in names))
    page = show(model_of([network], required=tuple(network.arcs[:1])), None, ["<i>changed</i>"])
    click(page, 0, 1)
    assert page.locator(".card h3").all_text_contents() == names
    assert page.text_content("#known") == f"Known: {names[0]} is {states[1]}"
    assert page.inner_text("#changes li") == "<i>changed</i>"
    assert page.evaluate(
        """all('.node').every((node) => all('text', node).every((text) =>
            text.getBBox().width <= node.querySelector('rect').getBBox().width))"""
    )
    for width in (1280, 400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_learned_model_shows_every_part(show):
    rows = ASIA.sample(200).assign(ward="east")
    knowledge = {"constraints": ["P(smoke=yes) <= 0.1", "P(lung=yes | smoke=no) <= 0.05"]}
    model = smallbn.learn(rows, knowledge, config={"folds": 2})
    evaluation = evaluate(model, rows, knowledge, target="dysp", truth=ASIA)
    page = show(model, evaluation)

    header = page.inner_text("header")
    for words in (evaluation.verdict, "not causes", "contradict 1 of", "1 required by the expert"):
        assert words in header
    assert page.locator(".picture .arc").count() == len(model.network.arcs)
    for section, words in {
        "performance": ["Guessing the most", "Without the expert", "QMAP", "Hamming"],
        "knowledge": ["P(smoke=yes) <= 0.1", "smoke → lung (because a statement"],
        "columns": ["ward\tconstant\t0\tleft out"],
        "convergence": ["independent searches"],
    }.items():
        for word in words:
            assert word in page.inner_text(f"#{section}")


def test_a_model_with_no_posterior_does_not_claim_to_be_sure(show):
    page = show(smallbn.learn(ASIA.sample(200), config="fast"))
    assert "do not measure how sure" in page.inner_text("header")
    assert "%" not in page.inner_text("#links")


def test_a_click_on_the_picture_opens_the_table_with_its_intervals_and_rows(show):
    network = random_network(0, sizes=[2] * 9)
    page = show(model_of([network], strength=40))
    page.locator(".node[data-variable='3']").click()
    first = network.cpts[3].flat[0]
    shown = re.search(r"\b40\t(\d+)% (\d+)\u2013(\d+)%", page.inner_text("#table-3")).groups()
    expected = (first, *stats.beta(40 * first, 40 - 40 * first).interval(0.9))
    assert [int(number) / 100 for number in shown] == pytest.approx(expected, abs=0.012)


def test_a_finding_contrasts_the_networks_own_conditionals():
    model = model_of([ASIA])
    finding = content.findings(model, content.links(model), "bronc")[0]
    assert (finding.outcome, finding.factor) == ("bronc", "dysp")
    for state, probability in (finding.high, finding.low):
        expected = ASIA.query("bronc", {"dysp": state}).loc[finding.state, "probability"]
        assert probability == pytest.approx(expected)


def test_a_huge_table_keeps_its_best_supported_rows():
    roots = {name: ("abcdef", [], np.full(6, 1 / 6)) for name in "ABCD"}
    model = model_of([build(roots | {"Y": ("xy", "ABCD", np.full([6] * 4 + [2], 0.5))})])
    model.families[4].rows[5, 5, 5, 5] = 99
    view = content.table_view(model, 4)
    assert len(view.rows) + view.left_out == 6**4 > len(view.rows)
    assert (view.rows[-1].given, view.rows[-1].count) == (["f"] * 4, 99)


@pytest.mark.parametrize(("estimator", "obeys"), [("posterior", True), ("mle", False)])
def test_a_contradicted_statement_is_called_obeyed_only_if_it_is(estimator, obeys):
    knowledge = {"constraints": ["P(smoke=yes) <= 0.1"]}
    model = smallbn.fit(ASIA.sample(200), [], knowledge, config={"estimator": estimator})
    page = render(model)
    assert "contradict 1 of" in page
    assert ("obeys all the same" in page) == obeys
