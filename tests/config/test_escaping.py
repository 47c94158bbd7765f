from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bakeoff.config.escaping import markdown_text, one_line, plot_text

PIECES = [*"\\`*_[]()|~#$!<>&;:-+=.@/ \n1a", "&lt;", "http://", "www.", "<b>", "---", "1. "]
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join).filter(str.strip))
@example("<script>x</script>")
@example("=1+1")
@example("- - -")
def test_markdown_shows_any_text_as_written(text):
    escaped = markdown_text(text)
    for source, place in ((escaped, "paragraph_open"), (f"| {escaped} |\n| --- |", "th_open")):
        tokens = MARKDOWN.parse(source)
        (inline,) = (position for position, token in enumerate(tokens) if token.type == "inline")
        assert tokens[inline - 1].type == place
        assert not any("list" in token.type or "quote" in token.type for token in tokens)
        assert {child.type for child in tokens[inline].children} == {"text"}
        shown = "".join(child.content for child in tokens[inline].children)
        assert shown.replace("\u2060", "") == one_line(text)


def test_markdown_mentions_nobody_and_links_nowhere():
    escaped = markdown_text("@team https://example.invalid www.example.invalid")
    assert not any(trigger in escaped for trigger in ("@team", "://", "www."))


def test_plot_text_changes_only_what_could_be_a_tag():
    assert plot_text("<=50K") == "<=50K"
    assert plot_text("</script><!--") == "<\u2060/script><\u2060!--"
