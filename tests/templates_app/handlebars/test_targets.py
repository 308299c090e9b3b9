import pytest

from .rendering import html, text

URL = "https://example.com/a?b=1&copy=2"
CONTEXT = {"url": URL, "name": "orders", "lines": "one\n  two", "script": " JavaScript:alert(1)"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<h1>Title</h1>\n<p>One\n   line</p><p>a<br>b<br/><br>c</p>", "Title\n\nOne line\n\na\nb\n\nc"),
        (
            "Top<ul>\n<li>a<ol><li>b<li><p>c</p></ol></li>\n<li>d</ul>End",
            "Top\n• a\n  1. b\n  2. c\n• d\nEnd",
        ),
        ("<table><tr><th>a</th> <th>b</th></tr><tr><td>1<td>2</table>", "a | b\n1 | 2"),
        ('<a href="{{url}}">See <b>{{name}}</b></a>.', f"See orders ({URL})."),
        ("<a href='{{url}}'>{{url}}</a> <a href={{url}}></a>", f"{URL} {URL}"),
        ('<a href="{{missing}}">a</a> <a href="{{script}}">b</a>', "a b"),
        ('<a href="mailto:ana@example.com">ana@example.com</a>', "ana@example.com"),
        ("<p>Tom &amp; Jerry &lt;3 &#x2705; a < b</p>", "Tom & Jerry <3 ✅ a < b"),
        ("<p>Log:</p><pre><code>a\n  b</code></pre><p>{{lines}}</p>", "Log:\n\na\n  b\n\none\n  two"),
        ("<!DOCTYPE html><style>p {}</style><!-- {{name}} --><P title='{{url}}'>{{name}}</P>", "orders"),
        ("Hello <b>{{name}}</b>,\n\n  bye", "Hello orders,\n\n  bye"),
        ("<p>Ask <ana@example.com> about List<String></p>", "Ask <ana@example.com> about List<String>"),
        ("<p>a</p><hr><img alt='Logo' src='https://example.com/a.png'>", "a\n\n---\nLogo"),
    ],
)
def test_html_becomes_readable_text(source, expected):
    assert text(source, CONTEXT) == expected


@pytest.mark.parametrize(
    "source", ["a < b and c > d\n\n  - e\n", "a<b and c>d", "DROP TABLE <table>;\nR&D", URL, "<!-- a -->"]
)
def test_a_plain_template_stays_as_typed(source):
    assert text(source) == source


def test_a_plain_template_keeps_its_lines_in_email():
    assert html("a < b\n  {{lines}} end", CONTEXT) == "a &lt; b<br>&nbsp;&nbsp;one<br>  two end"


@pytest.mark.parametrize("source", ["{{v}}", "{{{v}}}", "{{&v}}", "<b>{{{v}}}</b>", "<div> {{v}} </div>"])
def test_values_stay_text(source):
    context = {"v": "<b>&amp;  {0} {{v}}</b>"}
    assert text(source, context) == context["v"]
    assert "&lt;b&gt;&amp;amp;  {0} {{v}}&lt;/b&gt;" in html(source, context)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('<a href="{{url}}" onclick="x()">a</a>', '<a href="https://example.com/a?b=1&amp;copy=2">a</a>'),
        ('<a href="{{script}}">a</a><a href="javascript:x">b</a>', '<a href="">a</a><a>b</a>'),
        ('<a href="/admin">a</a><a href="{{missing}}">b</a>', "<a>a</a><a>b</a>"),
        ("<script>{{name}}</script><iframe>a</iframe><form><input>b</form>", "b"),
        ('<img src="https://example.com/{{name}}" alt="a">', "a"),
        ('<p style="color:red;position:fixed">a</p>', '<p style="color:red">a</p>'),
        ('<p style="background:URL(https://example.com)">a</p>', "<p>a</p>"),
        ("</div></td><p><b>open", "<p><b>open</b></p>"),
    ],
)
def test_email_keeps_only_allowed_markup(source, expected):
    assert html(source, CONTEXT) == expected


@pytest.mark.parametrize(
    ("source", "value", "expected"),
    [
        ("<p><{{v}}>a</p>", "b", "<p>&lt;b&gt;a</p>"),
        ("<p>&{{v}}</p>", "lt;", "<p>&amp;lt;</p>"),
        ("<p {{v}}>a</p>", "style=color:red", "<p>a</p>"),
        ("<p title={{v}}>a</p>", 'a" dir="rtl', '<p title="a&quot; dir=&quot;rtl">a</p>'),
        ('<p style="color:{{v}}">a</p>', "#c00", '<p style="color:#c00">a</p>'),
        ('<p style="color:{{v}}">a</p>', "red;width:0", '<p style="color:redwidth0">a</p>'),
        ('<a href="java{{v}}">a</a>', "script:x", '<a href="">a</a>'),
        ("<p>\x01&#1;0&#2;{{v}}</p>", "\x01\ud800a", "<p>0a</p>"),
    ],
)
def test_a_value_cannot_complete_the_authors_markup(source, value, expected):
    assert html(source, {"v": value}) == expected
