"""Every credential here is made up."""

import re
import runpy
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels.masking import MOST_MATCHES_IN_A_LINE, mask, mask_within, use_patterns
from channels.possessive import without_possessives

WORD = "S3cretW0rd"
LONG = "Zm9vYmFy0Made1Up2Not3Real4Key5AtAll6"
PEM = f"{LONG * 2}\n{LONG * 2}\nQw=="

# The secret is between the guillemets.
SECRETS = [
    "could not connect to postgresql://etl:«S3cret»@db/shop",
    "postgresql+psycopg://etl:«p@ss/w#rd»@db:5432/shop?sslmode=require",
    "redis://:«hunter»@cache:6379/0 and amqp://guest:«guest»@mq//",
    "mongodb+srv://ana:«12345»@cluster.example.com/?appName=a@b",
    "smtp://ana@example.com:«hunter»@mail.example.com",
    f"https://«{LONG}»@git.example.com/shop.git",
    "etl:«hunter»@tcp(db:3306)/shop",
    "jdbc:oracle:thin:scott/«tiger»@//db:1521/orcl",
    "sqlplus -s scott/«tiger»@orcl",
    "jdbc:sqlserver://db:1433;user=etl@corp;password=«hunter»;encrypt=true",
    "jdbc:postgresql://db/shop?user=etl&password=«a&b»&ssl=true",
    "host=db password=«hunter» dbname=shop",
    "host=db password='«two words»' dbname=shop",
    "DRIVER={ODBC Driver 18};UID=etl;PWD={«a;b c»};Encrypt=yes",
    "Server=db;User Id=etl;Password=«hun;ter»;",
    f"AccountName=shop;AccountKey=«{LONG}+/==»;EndpointSuffix=core.windows.net",
    f"SharedAccessKeyName=Root;SharedAccessKey=«{LONG}=»",
    f"fs.azure.account.key.shop.dfs.core.windows.net=«{LONG}»",
    f"--conf spark.hadoop.fs.s3a.secret.key=«{LONG}» --conf a=b",
    "+ PGPASSWORD=«hunter» psql -h db",
    "user=etl pass=«hunter» DB_PASSWORD_2=«hunter» SECRET_KEY_BASE=«0123abcd» password=«ab(cd»",
    "/connect?dsn=postgresql%3A%2F%2Fetl%3A«hunter»%40db",
    "  api_key: «abcdefghijklmnop»",
    "Authorization: Bearer «tokenvalue»",
    "export DB_PASS=«123456»",
    f"AWS_SECRET_ACCESS_KEY=«{LONG}/x+»\nAWS_REGION=eu-west-1",
    f"aws_secret_access_key = «{LONG}»",
    "password = «hunter»",
    "connect(user='etl', password=\"«it's»\", port=5432)",
    "Settings(user=etl, password=«hunter»)",
    "login failed (password=«Pa(ss9»).",
    "password=«1234.5678»",
    "password=«$ecret1»",
    "{'user': 'etl', 'password': '«hunter»', 'port': 5432}",
    '{"client_secret":"«a\\"b»","apiKey": "«k»"}',
    '"{\\"password\\": \\"«hunter»\\", \\"user\\": \\"etl\\"}"',
    '{:password=>"«hunter»"}',
    "os.environ['API_TOKEN'] = '«abcdef»'",
    "  user: etl\n  password: «hunter»\n  port: 5432",
    f"Login failed for etl with password: «{WORD}»",
    "map[password:«hunter2» user:etl]",
    f"Invalid API key: «{LONG}»",
    f"X-Api-Key: «{LONG}»",
    f"PRIVATE-TOKEN: «{WORD}»",
    f"GET /v1/rows?page=2&access_token=«{WORD}» HTTP/1.1",
    f"https://shop.blob.core.windows.net/a.csv?sv=2022-11-02&sig=«{LONG}%3D»&se=2027",
    f"https://s3.example.com/a?X-Amz-Security-Token=«{LONG}»&X-Amz-Signature=«{'ab12' * 16}»",
    f"Authorization: Bearer «{LONG}»",
    "Authorization: Bearer «abcdef»",
    "curl -H 'Authorization: Basic «ZXRsOnB3»' https://example.com",
    f"{{'Authorization': 'Token «{WORD}»', 'Accept': '*/*'}}",
    f"[(b'authorization', b'Basic «{WORD}==»')]",
    f"authorization: «{LONG}»",
    f'Authorization: Snowflake Token="«{WORD}»"',
    f"sent bearer «{LONG}» twice",
    f'STRIPE_KEY=«{LONG}» MAILGUN_KEY="«key-{"ab12" * 8}»" GITHUB_PAT=«{LONG}» DB_PW=«hunter»',
    f"GET /geocode?key=«{'ab12' * 8}»&q=Rome and /api/load?code=«{LONG}==»",
    f'{{"stripe_key": "«{LONG}»", "auth": "«{LONG}=»"}}',
    f"x-functions-key: «{LONG}»\nclient-key-data: «{LONG}»",
    "get(url, auth=('etl', '«hunter»')) or HTTPBasicAuth('etl', '«hunter»')",
    f"basic.auth.user.info=ETL:«{LONG}»",
    "Cookie: session=«abc; csrf=def»",
    "load --password «hunter» --user etl",
    f"load --api-key=«{WORD}» --token '«a b»'",
    "Command '['load', '--password', '«hunter»']' returned non-zero exit status 1.",
    "mysqldump -h db -u etl -p«hunter» shop",
    "Command '['mysql', '-uetl', '-p«hunter»']' failed",
    "sshpass -p «hunter» ssh -p 22 db",
    "docker login -u etl -p «hunter» registry.example.com",
    "sqlcmd -S db -U sa -P «hunter»",
    "redis-cli -h cache -a «hunter» ping",
    "curl -sS -u etl:«hunter» https://example.com",
    "LINE 1: CREATE USER etl WITH PASSWORD '«it''s»' LOGIN",
    "ALTER USER etl IDENTIFIED BY '«hunter»'",
    f"COPY t FROM 's3://a' CREDENTIALS 'aws_access_key_id=x;aws_secret_access_key=«{LONG}»'",
    f"CREATE SECRET (TYPE s3, SECRET '«{LONG}»')",
    "machine example.com login etl password «hunter»",
    "<password>«hunter»</password>",
    f"-----BEGIN RSA PRIVATE KEY-----\n«{PEM}»\n-----END RSA PRIVATE KEY-----",
    f"-----BEGIN PRIVATE KEY-----\\n«{LONG}\\n{LONG}»\\n-----END PRIVATE KEY-----\\n",
    f"-----BEGIN OPENSSH PRIVATE KEY-----\n«{LONG}»\nValueError: bad key",
    f"[…]\n«{PEM}\n»-----END PRIVATE KEY-----",
    f"Max retries exceeded with url: /services/T0001/B0001/«{LONG}» (Caused by timeout)",
    f"https://discord.com/api/webhooks/123/«{LONG}»",
    f"https://api.telegram.org/bot123456789:«AA{LONG}»/sendMessage",
    f"bad «eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.{LONG}»",
    "The key «AKIA" + "MADEUP0000000000» is unknown",
    f"«dapi{'0f' * 16}» was refused",
    *(
        f"was given «{prefix}{LONG}»."
        for prefix in (
            "ghp_",
            "github_pat_",
            "glpat-",
            "xoxb-1-",
            "sk-",
            "sk_live_",
            "AIza",
            "ya29.",
            "tocsin_",
        )
    ),
]
ORDINARY = [
    'FATAL:  password authentication failed for user "etl"',
    "Access denied for user 'etl'@'10.0.0.7' (using password: YES)",
    "fe_sendauth: no password supplied",
    "Invalid password: must have 12 characters",
    "password: required",
    "KeyError: 'password'",
    "KeyError: 'api_key'",
    "columns ['password', 'email', 'token', 'id'] are missing",
    "Unexpected token: ')' at line 3",
    "SyntaxError: Unexpected token '<'",
    "Invalid token: expired at 2027-01-04T05:00:00Z",
    "could not refresh token: 401 Unauthorized",
    "Bearer token is missing; use Bearer authentication.",
    'WWW-Authenticate: Bearer realm="api", error="invalid_token"',
    "Authorization: failed for role loader",
    "Secret 'prod/shop/db' was not found",
    "arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-Ab12Cd",
    "Unable to locate credentials: see the log",
    "GOOGLE_APPLICATION_CREDENTIALS=/etc/keys/loader.json",
    "PWD=/srv/etl OLDPWD=/srv",
    "Done. PASS=1204 WARN=0; pass=2 of 3",
    "Done. PASS=3 WARN=0 ERROR=1 SKIP=1 TOTAL=5",
    "max_tokens=500 token_count=12 next_page_token=abc123def456 password_file=/run/pw",
    "partition_key=2027-01-04 primary_key=order_id key=exports/a1b2c3d4e5.csv",
    f"WHERE CUSTOMER_KEY='{'ab12' * 8}' AND ORDER_KEY=123456789012345678 AND order_key={'ab12' * 8}",
    f"CACHE_KEY={LONG} public_key={LONG} /b?key=exports/{LONG}.csv&code=NoSuchKey",
    "ON a.token=b.token AND a.account_key=1234 AND client_key = 'ACME' SET api_key=excluded.api_key",
    "routing_key=orders.created",
    'duplicate key value violates unique constraint "users_pkey"\nDETAIL:  Key (token)=(7) already exists.',
    "    db = connect(user=user, password=password, token=os.environ['TOKEN'])",
    "    token = fetch_token(client)\n    if password == other:",
    "password=None token=*** secret=${SECRET} api_key={{ var }} pwd=%s",
    "option --password is required; --token must be set; --no-password shop",
    "model stg_token: Database Error: relation does not exist",
    "reset_password: psycopg.errors.DiskFull: could not extend file",
    "refresh_token: 002003 (42S02): SQL compilation error",
    "test not_null_users_password: Got 3 results, configured to fail if != 0",
    "struct<password:string,token:bigint>",
    "run 3f2b8c1e-7a4d-4e0b-9c55-1d2e3f4a5b6c at 9fceb02d0ae598e95dc970b74767f19372d61af8",
    f"docker://python:3.11@sha256:{'ab12' * 16}",
    "https://registry.example.com:5000/shop/etl@v2 and http://[::1]:8000/a@b",
    "abfss://raw@shop.dfs.core.windows.net/a ssh://git@example.com:shop/etl@v1 ana@example.com",
    "postgresql://etl@db:5432/shop",
    "hf_customer_orders_daily_snapshot_2027 task-load_orders_from_the_shop_2027",
    "tocsin_alerts_alert_pkey_20270104",
    "mysql -h db -P 3306 -p shop; mkdir -p out",
    "EURASIAPACIFICREGION1 ASIAPACIFICREGIONALS",
]


@pytest.fixture
def patterns():
    yield use_patterns
    use_patterns("")


def plain(example):
    return example.replace("«", "").replace("»", "")


def hidden(example):
    first, *rest = example.split("«")
    return first + "".join(f"[hidden]{part.partition('»')[2]}" for part in rest)


@pytest.mark.parametrize("example", SECRETS)
def test_a_credential_is_hidden_and_nothing_around_it(example):
    assert mask(plain(example)) == hidden(example)
    assert mask(hidden(example)) == hidden(example)


@pytest.mark.parametrize("text", ORDINARY)
def test_names_ids_hashes_and_ordinary_text_stay(text):
    assert mask(text) == text


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(SECRETS + ORDINARY), max_size=6))
def test_each_is_treated_alike_among_others(examples):
    text = "\n.\n".join(examples)
    assert mask(plain(text)) == hidden(text)


def test_no_repetition_makes_it_slow():
    """A pattern that is quadratic on one of these runs into the suite's timeout."""
    starts = [
        "://a:",
        "://a@b:",
        "token:",
        'password="',
        "pwd={a",
        "--token ",
        "mysql ",
        "curl -u ",
        "eyJ-",
        "sk-a-",
    ]
    starts += [
        "-----BEGIN PRIVATE KEY-----",
        "password '",
        "Bearer a",
        "ghp_-",
        "a",
        "a\n",
        " ",
        "\\",
        "1",
        "=a:",
        "_KEY=a1-",
        "?key=a1",
        "auth('",
    ]
    hints = "\n:// @tcp( authorization bearer cookie sig private key password hook :aa eyj sk- ghp_ aiza"
    for start in starts:
        assert mask(start * (60_000 // len(start)) + hints).endswith("aiza")


def test_known_secrets_are_hidden_even_where_they_overlap():
    assert mask("a abcdefgh12345678 short", ["abcdefgh12", "12345678", "short"]) == "a [hidden] short"


def test_a_key_marks_its_value():
    data = {"db_password": "hunter", "secret": "tls-cert", "rows": [3, "a://b:c@d"], "token_type": "bearer"}
    assert mask_within(data) == data | {"db_password": "[hidden]", "rows": [3, "a://b:[hidden]@d"]}


def test_users_add_patterns(patterns):
    patterns("acme_(live|test)_\\w+\n\n(?i)iban \\w+|hid")
    masked = mask("é acme_live_abc,\nIBAN DE00 \ud800 password=x")
    assert masked == mask(masked) == "é [hidden],\n[hidden] \ud800 password=[hidden]"


def test_a_users_pattern_cannot_be_slow(patterns):
    patterns("(a+)+b\nx*y|x")
    assert mask("a" * 100_000) == "a" * 100_000
    assert mask("x" * 300_000 + "\nend") == "[hidden]\nend"
    assert mask("x " * 500).count("[hidden]") == MOST_MATCHES_IN_A_LINE


@pytest.mark.parametrize(("pattern", "cause"), [("ok\n(?=s3cret)", "2 is no RE2"), ("a*", "1 matches empty")])
def test_a_pattern_that_will_not_do_is_named_and_not_quoted(patterns, pattern, cause):
    with pytest.raises(ValueError, match=cause) as refused:
        patterns(pattern)
    assert "s3cret" not in str(refused.value)


def test_the_client_masks_alike_without_re2_or_possessive_repeats(monkeypatch):
    def compile_pattern(pattern, flags=0):
        return re.compile(without_possessives(pattern), flags)

    monkeypatch.setitem(sys.modules, "re2", None)
    monkeypatch.setattr("channels.possessive.compile_pattern", compile_pattern)
    older = runpy.run_path(sys.modules["channels.named_secrets"].__file__)
    monkeypatch.setattr("channels.named_secrets.named_secrets", older["named_secrets"])
    client = runpy.run_path(sys.modules["channels.masking"].__file__)
    assert [client["mask"](plain(example)) for example in SECRETS] == list(map(hidden, SECRETS))
    assert list(map(client["mask"], ORDINARY)) == ORDINARY
    client["use_patterns"](r"EMP-\d+")
    assert client["mask"]("for EMP-12.") == "for [hidden]."
    with pytest.raises(ValueError, match="pattern 1"):
        client["use_patterns"]("[[:digit:]]+")
