from dataclasses import replace
from html import unescape
from re import findall, sub

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from leakaudit.reports.markdown import escaped
from tests.reports.examples import FAILED, OVERLAP, saying

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>&|~$#!@:-+=/. 1a", "://", "www.", "&amp;", "<b>", "1. ", "---"]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_escaped_text_renders_as_itself(text):
    page = PARSER.render(escaped(text)).strip()
    assert set(findall(r"</?(\w+)", page)) <= {"p", "code"}
    assert unescape(sub(r"</?\w+>", "", page)) == text.strip()


@pytest.mark.parametrize(
    ("name", "linked"),
    [
        ("@org/team", "@org"),
        ("see https://example.com/a", "://"),
        ("www.example.com", "www."),
        ("fixes #12", "#12"),
        (":tada:", ":tada:"),
    ],
)
def test_what_a_forge_would_link_is_in_code(name, linked):
    page = PARSER.render(saying(name).render("markdown"))
    assert linked in page
    assert linked not in sub(r"<code>.*?</code>", "", page)


def test_names_add_no_elements_or_table_cells():
    def tags(name):
        return findall(r"<\w+", PARSER.render(saying(name).render("markdown")))

    assert tags("<img src=x> ![a](b) | </details> **c**") == tags("plain")


def test_ordinary_names_stay_readable_unrendered():
    assert "### error group-overlap: patient_id\n" in FAILED.render("markdown")


def test_the_report_fits_a_pull_request_comment():
    text = replace(FAILED, findings=(OVERLAP,) * 900).render("markdown")
    assert len(text) < 65_536
    assert "more findings left out" in text
