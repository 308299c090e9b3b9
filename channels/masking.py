"""Taking credentials out of text. The clients use this too, so it must not import Django.

Every pattern runs in linear time: a repeat is bounded, or possessive and unable to pass its own start.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from typing import Any

from channels.named_secrets import NAME_HINTS, Span, named_secrets
from channels.possessive import compile_pattern

try:
    import re2
except ImportError:  # the packed client has only the standard library
    re2 = None

HIDDEN = "[hidden]"
SHORTEST_SECRET = 8  # hiding anything shorter wherever it stands would cut up ordinary words
# RE2 finds one match in linear time, but may read to the end of the line for each.
MOST_MATCHES_IN_A_LINE = 100

_START = r"(?<![A-Za-z0-9_-])"
_GAP = r"""(?:[ ]++|['"],[ ]?['"])"""  # between arguments, in a shell or in a printed list
_ARGUMENT = r"""(?:'([^'\n]++)|"([^"\n]++)|(?![-$<])([^\s'"]++))"""
_LATER = r"\b[^\n|;]{0,300}?[ '\"]"  # further on in the same command
_PREFIXES = re.findall(
    r"\w+",
    "ghp gho ghu ghs ghr github_pat sk_live sk_test rk_live whsec npm hf dbtc dbtu pnu pnb glsa shpat tocsin",
)
# Keys that name a row or a file, or are meant to be seen.
PLAIN_KEYS = "primary|foreign|unique|partition|sort|cache|object|s3|public|asset|idempotency|dedup|surrogate"
_NO_PLAIN_KEY = "".join(f"(?<!{kind})" for kind in PLAIN_KEYS.split("|"))
_LONG_KEY = r"(?=[\w+/%-]{0,60}?[A-Za-z0-9]{12})([\w+/%-]{16,500}+=*+)(?!\.\w)"
_HAS_DIGIT, _HAS_UPPER, _HAS_LOWER = (rf"(?=[\w+/%-]{{0,40}}?[{kind}])" for kind in ("0-9", "A-Z", "a-z"))

# What to look for first, in any case, and a pattern whose groups are secret.
_FORMS = {
    # user:password@ in a URL. Digits before a path are a port, and an image's tag comes before its digest.
    ("://",): r"""://[^\s:/@\["']*+:(?!\d++[/?#,;'")])((?:(?!://)[^\s@"<>])++(?:@[^\s@"',;?:=]*+(?=@))*+)"""
    r"""@(?!sha256:)"""
    r"""|://[^\s:/@"']++@[^\s:/@"']++:(?!\d++[?#,;'")])([^\s/@"]++)@"""  # the user is an email address
    r"""|(?:(?<=http)|(?<=https))://(?=[A-Za-z_-]*+\d)([\w-]{20,}+)(?::x-oauth-basic|:)?@""",
    ("%3a%2f%2f",): r"(?i:%3A%2F%2F[\w.-]*+%3A((?:[\w.~!*-]|%(?!40|2F)){1,200}+)%40)",  # inside another URL
    ("@tcp(", "@unix("): r"(?<![^\s\"'=])[\w.-]++:(\S{1,200}?)@(?:tcp|unix)\(",  # Go's MySQL driver
    ("jdbc:oracle", "sqlplus", "sqlldr", "expdp", "impdp"): (
        r"(?:jdbc:oracle:\w{1,8}:|\b(?:sqlplus|sqlldr|expdp|impdp)(?: -\w{1,9}){0,3} (?:userid=)?)"
        r"\w++/([^\s@]{1,200}+)"
    ),
    ("authorization",): (
        r"""(?i:authorization)\\?['"]?(?:[ ]?(?::|=>?)|(?<=['"]),(?= ?b?['"]\w++ ))[ ]?b?\\?['"\[]{0,2}"""
        r"(?:(?i:basic|bearer|token|negotiate|ntlm|api-?key|key|ssws|splunk|geniekey|bot) ++"
        r"(?!(?i:token|authentication|header|scheme|key)s?\b(?![-=.]\S))([\w.~+/=:-]++)"
        r"|(?=[A-Za-z_-]*+\d)([\w.~+/=-]{16,}+)(?! Credential=))"
    ),
    ("bearer",): (
        r"\b(?i:bearer)(?: ++|%20)(?![A-Za-z][a-z_-]{0,19}+(?:[^\w.~+/-]|\.?(?!\S)))([\w.~+/-]{6,}+=*+)"
    ),
    ("cookie",): r"""\b(?i:cookie)['"]?: ?['"]?[\w.-]++=([^\n'"]++)""",
    ("sig",): r"(?i:(?:[?&]|&amp;)(?:sig|signature|x-amz-signature|x-goog-signature)=)([\w%+/=-]{8,}+)"
    r"|SignedHeaders=[\w;-]{1,300}+, ?Signature=(\w++)",
    # Any other key, by its value. One in a single case may be a hash, unless a URL or a shell has it.
    ("_key", "-key", "?key=", "&key=", "code=", "auth", "_pat"): (
        rf"""(?:[?&](?:key|code|auth)=|(?i:{_NO_PLAIN_KEY})_(?:KEY|PAT)="?){_HAS_DIGIT}{_HAS_LOWER}{_LONG_KEY}"""
        rf"""|(?i:{_NO_PLAIN_KEY}[_-](?:key(?:-data)?|pat)|\bauth)['"]? ?[:=] ?['"]?"""
        rf"{_HAS_DIGIT}{_HAS_UPPER}{_HAS_LOWER}{_LONG_KEY}"
        r"""|[Aa]uth=?\(['"][^'"\n]{0,200}+['"], ?['"]([^'"\n]{1,200}+)"""  # a user and a password, in Python
        r"|auth\.user\.info=[\w-]{1,200}+:(\S++)"  # Kafka's schema registry
    ),
    ("private key",): (
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\++[nr])*+"
        r"((?:(?:\s|\\++[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]++"
        r"|[A-Za-z0-9+/=]++(?=(?:\s|\\++[nr])*+-----END)))++)"
        # Its start was cut off.
        r"|(?m:^)((?:[A-Za-z0-9+/=]{60,}+\n){1,60}+(?:[A-Za-z0-9+/=]++\n)?)"
        r"-----END [A-Z ]{0,20}PRIVATE KEY"
    ),
    # SQL, a .netrc and XML
    ("password", "identified", "secret", "_token"): (
        r"(?:\b(?:PASSWORD|SECRET|SECRET_ACCESS_KEY|SESSION_TOKEN|secret_access_key|session_token)"
        r"|\b(?i:password|identified(?: with \w{1,40})? by)) ++'((?:[^'\n]|'')++)'"
        r"""|\bIDENTIFIED BY (?:"([^"\n]++)"|(?!RANDOM|PASSWORD)([\w#$]++))"""
        r"|\bmachine \S{1,253}+\s++login \S{1,253}+\s++password (\S++)"
        r"|<(?i:\w{0,20}(?:password|secret|secretaccesskey))>([^<\n]++)</"
    ),
    ("mysql", "mariadb"): rf"\b(?:mysql|mariadb)(?:-?dump|admin|import)?{_LATER}-p{_ARGUMENT}",
    ("sshpass", "login", "mongo", "beeline"): (
        rf"\b(?:sshpass(?=\W{{1,4}}-p)|(?:docker|podman|az|registry)\W{{1,4}}login|beeline"
        rf"|mongo(?:sh|dump|restore|export|import)){_LATER}-p{_GAP}{_ARGUMENT}"
    ),
    ("sqlcmd", "bcp"): rf"\b(?:sqlcmd|bcp){_LATER}-P{_GAP}?{_ARGUMENT}",
    ("redis-cli",): rf"\bredis-cli{_LATER}-a{_GAP}{_ARGUMENT}",
    ("curl",): rf"""\bcurl{_LATER}(?:-u|--user){_GAP}?['"]?[^\s:'"]{{0,200}}+:(?!\$)([^\s'"]++)""",
    # A webhook's path is its password.
    ("hook", "/services/t"): (
        r"(?:/services/T[A-Z0-9]++/B[A-Z0-9]++/|hooks\.slack\.com/(?:workflows|triggers)/"
        r"|/api/webhooks/\d++/|/IncomingWebhook/)([\w/-]{8,}+)"
    ),
    (":aa",): r"(?<!\d)\d{8,10}:(AA[\w-]{30,}+)",  # Telegram
    ("/ping/tocsin_",): r"/ping/(tocsin_[\w-]++)",  # a job's error may quote its own ping
    # Keys that their issuers mark.
    ("eyj",): rf"{_START}(eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w.-]*+)",
    ("akia", "asia"): rf"{_START}(A[KS]IA(?=[A-Z]{{0,15}}\d)[A-Z0-9]{{16}}|AKIA[A-Z]{{16}})\b",
    ("aiza", "ya29.", "gocspx-"): rf"{_START}((?:AIza|ya29\.|GOCSPX-)[\w-][\w.-]{{22,}}[\w-])",
    ("xox", "xapp-", "glpat-"): rf"{_START}((?:xox[a-z]-\d|xapp-\d|glpat-)[\w-]{{10,}}+)",
    ("sk-",): rf"{_START}(sk-(?=[a-z0-9_-]*+[A-Z])[\w-]{{20,}}+|sk-[a-z0-9]{{32,}}+)",
    ("dapi",): rf"{_START}(dapi[0-9a-f]{{32}}(?:-\d)?)\b",
    ("sg.", "hvs.", "pypi-"): rf"{_START}((?:SG\.[\w-]{{22}}\.|hvs\.|pypi-AgE)[\w-]{{24,}}+)",
    # Tables and jobs have such names too, but all in lower case and in short words.
    tuple(f"{prefix}_" for prefix in _PREFIXES): (
        rf"{_START}((?:{'|'.join(_PREFIXES)})_"
        r"(?:(?=[a-z0-9_-]*+[A-Z])(?=[\w-]{0,60}?[A-Za-z0-9]{12})[\w+/-]{24,}+=?"
        r"|(?<!hf_)(?<!npm_)(?<!tocsin_)[a-z0-9]{24,}+))"
    ),
}

Finder = Callable[[str], Iterable[Span]]
_compiled = cache(compile_pattern)  # most processes never need most of them


def _groups(pattern: str, text: str) -> Iterator[Span]:
    return (found.span(found.lastindex or 0) for found in _compiled(pattern).finditer(text))


_FINDERS: list[tuple[str, Finder]] = [(hint, named_secrets) for hint in NAME_HINTS]
for _words, _pattern in _FORMS.items():
    _finder = partial(_groups, _pattern)
    _FINDERS += [(hint, _finder) for hint in _words]
_own_patterns: list[Any] = []
_own_secrets: list[str] = []


@cache
def _hints() -> Any:
    hints = re2.Set.SearchSet()
    for hint, _ in _FINDERS:
        hints.Add(f"(?i){re2.escape(hint)}")
    hints.Compile()
    return hints


def _hints_in(text: str) -> Sequence[int] | None:
    """Their places in `_FINDERS`. This one pass is all that an ordinary error costs."""
    if re2 is None:
        folded = text.casefold()
        return [place for place, (hint, _) in enumerate(_FINDERS) if hint in folded]
    found: list[int] | None = _hints().Match(text.encode(errors="replace"))
    return found


def use_patterns(lines: str) -> None:
    """Also hide what these regular expressions match. Raises `ValueError` for one that cannot be used."""
    patterns = []
    for number, line in enumerate(filter(None, map(str.strip, lines.splitlines())), 1):
        patterns.append(_own_pattern(line, number))
        if patterns[-1].search(""):
            raise ValueError(f"pattern {number} matches empty text")
    _own_patterns[:] = patterns


def _own_pattern(line: str, number: int) -> Any:
    if re2 is None:
        with suppress(re.error):
            if not re.search(r"\[:\^?[a-z]+:\]", line):  # Python would read `[[:alpha:]]` as something else
                return re.compile(line, re.ASCII)
        raise ValueError(f"pattern {number} is no regular expression of Python's; RE2's need google-re2")
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(line, options)
    except re2.error as error:
        cause = error.args[0].decode().partition(":")[0]  # the rest quotes it, and it may be a secret
        raise ValueError(f"pattern {number} is no RE2 regular expression ({cause})") from None


def use_secrets(secrets: Iterable[str]) -> None:
    """Also hide these, wherever they stand."""
    _own_secrets[:] = set(secrets)


def mask(text: str, secrets: Sequence[str] = ()) -> str:
    """The text with `[hidden]` in place of each credential, and of each of these known secrets."""
    if not text:
        return text
    hints = _hints_in(text)
    if not (hints or secrets or _own_secrets or _own_patterns):
        return text
    spans = [span for finder in {_FINDERS[place][1] for place in hints or ()} for span in finder(text)]
    for secret in (*secrets, *_own_secrets):
        if len(secret) >= SHORTEST_SECRET and secret in text:
            spans += (found.span() for found in re.finditer(re.escape(secret), text))
    for pattern in _own_patterns:
        spans += _own_matches(pattern, text)
    return _without(spans, text) if spans else text


def mask_within(data: Any) -> Any:
    """Every text among the values of JSON-like data. A key such as `password` marks its value."""
    if isinstance(data, dict):
        return {
            key: HIDDEN if _is_secret_pair(key, value) else mask_within(value) for key, value in data.items()
        }
    if isinstance(data, list):
        return list(map(mask_within, data))
    return mask(data) if isinstance(data, str) else data


def _is_secret_pair(key: str, value: Any) -> bool:
    if not (isinstance(value, str) and _hints_in(key)):
        return False
    # Kubernetes' metrics have a label `secret`, which names one.
    return key != "secret" and any(start == len(key) + 2 for start, _ in named_secrets(f'{key}="{value}"'))


def _own_matches(pattern: Any, text: str) -> Iterator[Span]:
    start = 0
    for line in text.encode(errors="replace").decode().split("\n"):  # RE2 takes no lone surrogate
        matches = pattern.finditer(line) if line else ()
        for count, found in enumerate(islice(matches, MOST_MATCHES_IN_A_LINE), 1):
            yield (
                start + found.start(),
                start + (found.end() if count < MOST_MATCHES_IN_A_LINE else len(line)),
            )
        start += len(line) + 1


def _without(spans: list[Span], text: str) -> str:
    """Spans may overlap. A mark that is there already counts as one, so masking again changes nothing."""
    spans += (found.span() for found in re.finditer(re.escape(HIDDEN), text))
    pieces: list[str] = []
    done = 0
    for start, end in sorted((start, end) for start, end in spans if start < end):
        if start > done or not pieces:
            pieces += [text[done:start], HIDDEN]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
