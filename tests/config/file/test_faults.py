import pytest
from django.core.management import CommandError, call_command

from channels.models import Channel
from config.file import document
from tests.support.configuration import EVERYTHING, SECRETS


def test_all_faults_come_at_once_with_their_lines_and_nothing_changes(tocsin):
    before = tocsin.export()
    faults = tocsin.refusal("""
        users:
          - {email: ana@example.com, role: operator}
          - {email: bo@example.com, role: operater}
          - {emial: cy@example.com}
        quiet_hours:
          - {name: nights, start: "22:00", end: "07:00", timezone: Rome}
        channels:
          - {name: mail, type: email, quiet_hours: nights}
          - {name: data-room, type: slack, url: "${SLACK_URL}", quiet_hours: night}
          - {name: other, type: slack, ulr: "${SLACK_URL}"}
          - {name: third, type: slack, url: "${SLAKC_URL}"}
        workflows:
          - name: load_orders
            alerts:
              - channel: dataroom
              - channel: third
              - {channel: mail, recipients: [anna@example.com]}
          - name: other
            owner: ana@example.com
        mute: []
    """)
    assert faults == [
        'line 3: role: Unknown role "operater". Did you mean "operator"?',
        'line 4: Unknown key "emial". Did you mean "email"?',
        'line 6: timezone: Unknown time zone "Rome". Did you mean "Europe/Rome"?',
        'line 9: Unknown quiet hours "night". Did you mean "nights"?',
        'line 10: Unknown key "ulr". Did you mean "url"?',
        "line 11: The environment variable SLAKC_URL is not set. Did you mean SLACK_URL?",
        'line 15: Unknown channel "dataroom". Did you mean "data-room"?',
        "line 17: Workflow alerts are emailed to active users only, not to anna@example.com. "
        'Did you mean "ana@example.com"?',
        'line 19: Unknown key "owner". Did you mean "owners"?',
        'line 20: Unknown section "mute". Did you mean "mutes"?',
    ]
    assert tocsin.export() == before


MUTE = "mutes: [{name: m, reason: r, %s}]"
MAIL = "channels: [{name: mail, type: email}]\nworkflows: [{name: w, alerts: %s}]"


@pytest.mark.parametrize(
    ("file", "fault"),
    [
        ("- a\n- b", "line 1: Expected sections"),
        ("users: {email: a@example.com}", "line 1: users: Expected a list"),
        ("users: [ana]", "line 1: Expected keys and values"),
        ("users: [{email: nonsense}]", "line 1: email: Enter a valid email address."),
        ("users: [{email: a@example.com, active: maybe}]", "line 1: active: Expected true or false."),
        ("users: [{email: a@example.com, role: reporter}]", 'Unknown role "reporter"'),
        ("users: [{email: a@example.com, permissions: [administer]}]", 'Unknown permission "administer"'),
        (
            "users:\n- email: a@example.com\n- email: A@example.com",
            "line 3: This user is already listed on line 2.",
        ),
        ("users: []\nusers: []", 'line 2: The key "users" is already on line 1.'),
        ("users: []\n---\nmutes: []", "line 3: A second YAML document"),
        ("users:\n\t- email: a@example.com", "line 2: YAML allows no tab here."),
        ("channels:\n- {name: a, url: ${URL}}", 'Put values such as "${NAME}" and "*" in quotes.'),
        ("mutes:\n- assets: *_tmp", "line 2: No anchor has this name."),
        ("users: !!python/object:os.system []", "line 1: YAML tags are not supported."),
        ("users: [{email: '${A B}'}]", "line 1: Write a variable as ${NAME}"),
        ('workflows: [{name: "a\\0b"}]', "line 1: A value cannot hold a NUL character."),
        ("users:\n- name: Andr\xe9".encode("latin-1"), "line 2: The file must be UTF-8"),
        ("%YAML 1.7\n---\nusers: []", "line 1: The file must be YAML 1.2."),
        ("quiet_hours: [{name: q, start: 22, end: '7:00'}]", "line 1: start: Expected a time of day"),
        ("quiet_hours: [{name: q, start: '25:00', end: '7:00'}]", "line 1: start: Expected a time of day"),
        ("quiet_hours: [{name: q, start: '22:00'}]", "line 1: end: This key is required."),
        (MUTE % "end: 2199-01-01T00:00Z", "assets: Choose assets, owners or tags."),
        (MUTE % "tags: t, end: 01/02/2199", "end: Expected a date and time with the year first"),
        (
            MUTE % "tags: t, end: 2199-01-01 06:00",
            "end: End it with Z or an offset, or give the mute a timezone.",
        ),
        (MUTE % "tags: t, start: 2199-01-02T00:00Z, end: 2199-01-01T00:00Z", "end: The end must be after"),
        ("channels: [{name: c, type: slak}]", 'Unknown type "slak". Did you mean "slack"?'),
        ("channels: [{name: c, type: webhook, url: 'https://10.1.2.3/in'}]", "TOCSIN_ALLOWED_NETWORKS"),
        (f"channels: [{{name: {'n' * 101}, type: email}}]", "name: Ensure this value has at most 100"),
        ("channels: [{name: Installation mail, type: email}]", "name: A built-in channel"),
        (MAIL % "[mail]", "line 2: Pick at least one recipient."),
        ("workflows: [{name: w, link: 'javascript:go()'}]", "link: A link starts with https://"),
        ("workflows: [{name: w, type: table}]", 'Unknown type "table"'),
        ("workflows: [{name: [a, b]}]", "name: Expected one value"),
    ],
)
def test_a_fault_is_named(tocsin, file, fault):
    [told] = tocsin.refusal(file)
    assert fault in told


def test_a_channel_keeps_its_type(tocsin):
    tocsin.apply("channels: [{name: room, type: slack, url: '${SLACK_URL}'}]")
    [fault] = tocsin.refusal("channels: [{name: room, type: email}]")
    assert "This is a Slack channel" in fault
    assert Channel.objects.get().type == "slack"


@pytest.mark.parametrize(
    "entry",
    [
        '{name: c, type: slack, "https://hooks.example.com/hush"}',
        "{name: c, type: slack, url: 'hooks.example.com/hush'}",
        "{name: c, type: slack, url: 'https://hooks.example.com/hush}",
        "{name: c, type: pagerduty, hush0123456789abcdef0123456789ab}",
        "{name: c, type: webhook, url: 'https://example.com', headers: 'Bearer hush'}",
    ],
)
def test_a_fault_never_quotes_a_secret(tocsin, entry):
    assert "hush" not in " ".join(tocsin.refusal(f"channels: [{entry}]"))


def test_aliases_cannot_blow_a_small_file_up(tocsin):
    levels = [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    [fault] = tocsin.refusal("\n".join(["x-0: &a0 [x]", *levels]))
    assert "With its aliases expanded" in fault


def test_nesting_and_size_are_limited(tocsin):
    assert tocsin.refusal("users: " + "[" * 100_000) == [
        "line 1: The file is nested more than 20 levels deep."
    ]
    assert tocsin.refusal(b"#" * (document.MAX_BYTES + 1)) == ["line 1: The file is larger than 20 MB."]


def test_the_list_of_faults_ends(tocsin):
    faults = tocsin.refusal("workflows:\n" + "".join(f"- {{name: w{n}, tag: x}}\n" for n in range(300)))
    assert (len(faults), faults[-1]) == (201, "There may be more.")


def test_a_missing_file_is_named(tocsin):
    with pytest.raises(CommandError, match=r"Cannot read nowhere\.yaml: No such file"):
        call_command("apply", "nowhere.yaml")


@pytest.mark.parametrize(
    "saved",
    [
        EVERYTHING.replace("\n", "\r\n").encode("utf-8-sig"),
        EVERYTHING.encode("utf-16"),
        f"%YAML 1.2\n---\n{EVERYTHING}\n---\n".encode(),
        EVERYTHING.replace('"22:00"', "22:00")
        .replace('"07:00"', "7 am")
        .replace('"18:00"', "6:00 PM")
        .encode(),
        EVERYTHING.replace("[fri]", "Friday").replace("Europe/Rome", "europe/rome").encode(),
        EVERYTHING.replace("slack,", "Slack,").replace(": immediate", ": Immediately").encode(),
        EVERYTHING.replace("true", "yes").replace("false", "No").encode(),
        EVERYTHING.replace('"2027-01-09T20:00:00Z"', "2027/01/09 21:00+01:00").encode(),
        EVERYTHING.replace("2027-07-01 00:00", "1 Jul 2027 00:00").encode(),
        EVERYTHING.replace("    role: ", "\xa0\xa0\xa0\xa0role:\xa0").encode(),
    ],
    ids=[
        "windows",
        "utf-16",
        "markers",
        "clocks",
        "lone values",
        "labels",
        "switches",
        "dates",
        "month",
        "no-break",
    ],
)
def test_a_file_as_people_save_it_means_the_same(tocsin, saved):
    tocsin.apply(EVERYTHING)
    assert tocsin.apply(saved, "--prune") == "No changes.\n"


@pytest.mark.parametrize(
    "text",
    [
        EVERYTHING,
        "a: {url: https://example.com/a?b=c, at: 22:00, none: , 'q': \"\\/\"}\nb: [x:y, '', ~, !!str null]",
        "a: |\n  one\n\n  two\nb: >-\n  folded\n  text\nc: plain\n  goes on # not this\n",
        'x-a: &a.b {k: v}\nx-b: &c:d one\nuse: [*a.b, "\\ud83d\\ude00"]',
        "x-b: &c?d one",
    ],
    ids=["everything", "flow", "blocks", "only YAML 1.2", "an anchor's name"],
)
def test_both_parsers_read_the_same_values_and_lines(monkeypatch, text):
    def with_lines(value):
        if isinstance(value, dict | list):
            return [(key, line, with_lines(value[key])) for key, line in value.lines.items()]
        return value

    quickly = with_lines(document.Document(text.encode(), SECRETS).data)
    monkeypatch.setattr(document.yaml, "__with_libyaml__", False)
    assert quickly == with_lines(document.Document(text.encode(), SECRETS).data)
