import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from leakaudit.reports import render_for_notebook
from leakaudit.reports.pictures import pictures
from leakaudit.results.findings import Chart, Impact
from tests.reports.examples import ENCODING, FAILED, OVERLAP, WINDOW, saying, with_finding


def elements(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, *dict(attributes)))
    parser.feed(page)
    return found


def drawn(finding=OVERLAP, **changes):
    return pictures(replace(finding, **changes), table_rows=1000)


def test_the_page_needs_nothing_else():
    page = FAILED.render("html")
    assert not {word for element in elements(page) for word in element} & {"script", "src", "href"}
    assert not re.search(r"url\(|@import", page)
    assert page.count("<figure>") == 4


def test_names_add_no_elements_or_attributes():
    name = '</title></style><script>a</script>"\' onload="b'
    assert elements(saying(name).render("html")) == elements(saying("plain name").render("html"))


def test_a_notebook_keeps_its_own_styles():
    fragment = render_for_notebook(FAILED)
    (styles,) = re.findall(r"<style>(.*?)</style>", fragment, re.DOTALL)
    selectors = ",".join(re.findall(r"^(.*) \{", styles, re.MULTILINE)).split(",")
    assert len(selectors) >= styles.count("{")
    assert all(selector.strip().startswith(".leakaudit") for selector in selectors)
    assert not {element[0] for element in elements(fragment)} & {"html", "head", "body"}


def test_scores_are_drawn_to_scale_with_their_interval():
    leaky, honest = drawn()[0].marks
    assert (leaky.start, leaky.end, honest.end, honest.interval) == (0, 98, 50, (40, 60))


def test_a_negative_score_runs_left_from_zero():
    leaky, honest = drawn(impact=Impact("r2", 1.0, -1.0))[0].marks
    assert (honest.start, honest.end, leaky.start, leaky.end) == (0, 50, 50, 100)


def test_a_noise_baseline_is_not_drawn_as_the_honest_score():
    picture, _ = drawn(impact=Impact("roc_auc", 0.9, None, noise_baseline=0.85))
    assert [mark.tone for mark in picture.marks] == ["leaky", "noise"]


def test_without_a_chart_the_share_of_rows_is_drawn():
    (share,) = drawn(impact=None, rows_affected=250)
    assert (share.marks[0].end, share.ends) == (25, ("0", "1,000"))


def test_each_kind_of_chart_is_drawn_to_scale():
    (kernel,) = drawn(WINDOW)
    assert [(mark.start, mark.end) for mark in kernel.marks] == [(0, 25), (25, 100), (0, 25)]
    (codes,) = drawn(ENCODING)
    assert (codes.marks[1].position, codes.marks[1].end) == (25, 50)
    _, sides = drawn(chart=Chart("spans", "Sides", (("train", 0, 0.8), ("test", 0.6, 1))))
    assert [(mark.start, mark.end) for mark in sides.marks] == [(0, 80), (60, 100)]


@pytest.mark.parametrize(
    ("chart", "figures"),
    [
        (Chart("bars", "Empty", ()), 0),
        (Chart("bars", "Flat", (("a", 0.0),)), 1),
        (Chart("scatter", "One point", ((3e20, 3e20), (float("nan"), 1.0))), 1),
    ],
)
def test_degenerate_charts_do_no_harm(chart, figures):
    page = with_finding(chart=chart, impact=None).render("html")
    assert page.count("<figure>") == figures
    assert "nan%" not in page
