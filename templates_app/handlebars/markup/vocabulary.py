"""The HTML that a template may use."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


EMPHASIS = _names("b strong i em u s strike del ins mark code small sub sup span")
PARAGRAPHS = _names("p h1 h2 h3 h4 h5 h6 blockquote pre table")
LISTS = _names("ul ol")
CELLS = _names("td th")
BLOCKS = PARAGRAPHS | LISTS | _names("div li dl dt dd tr caption hr center section article header footer")
INLINE = EMPHASIS | _names("a br abbr cite kbd samp tt q font")
ALLOWED = INLINE | BLOCKS | CELLS | _names("thead tbody tfoot")

HIDDEN = _names("script style title iframe object svg math template noscript textarea select")
VOID = _names("br hr img meta link base input embed col area source wbr")
# Anything else between angle brackets, such as <ana@example.com> or List<String>, is text.
KNOWN = (
    ALLOWED
    | HIDDEN
    | VOID
    | _names(
        "html head body main nav aside figure figcaption address details summary time big var colgroup "
        "form button label fieldset legend audio video picture canvas"
    )
)

ATTRIBUTES = {
    "*": {"style", "title", "align", "dir"},
    "a": {"href"},
    "font": {"color"},
    "ol": {"start"},
    "table": {"border", "cellpadding", "cellspacing", "width", "bgcolor"},
    "td": {"colspan", "rowspan", "valign", "width", "bgcolor"},
    "th": {"colspan", "rowspan", "valign", "width", "bgcolor"},
}
STYLE_PROPERTIES = _names(
    "color background background-color font font-family font-size font-style font-weight line-height "
    "text-align text-decoration vertical-align white-space word-break overflow-x width max-width "
    "border-collapse border-color border-radius"
) | {
    box + side
    for box in ("border", "margin", "padding")
    for side in ("", "-top", "-right", "-bottom", "-left")
}
URL_SCHEMES = _names("http https mailto")
