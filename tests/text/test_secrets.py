"""All values are made up, and built from pieces."""

import pytest

from crossfire.text.secrets import find_secrets, pieces_of
from tests.support.secrets import BEGIN, END, KEY_LINES, PASSWORD


def values(text):
    return [text[piece.start : piece.end] for secret in find_secrets(text) for piece in pieces_of(secret, text)]


@pytest.mark.parametrize(
    ("line", "value", "kind"),
    [
        ('URL = "postgres://shop:%s@db.example.org/shop"', PASSWORD, "password in an address"),
        ("redis://:%s@cache:6379", "grün@" + "Wiese", "password in an address"),
        ("mongodb+srv://shop:%s@db/shop", "Made/" + "Up7x9q", "password in an address"),
        ("shop:%s@tcp(db:3306)/shop", PASSWORD, "password in an address"),
        ("os.getenv('DB_PASSWORD', '%s')", PASSWORD, "password"),
        ("curl -s -u admin:%s https://example.org", PASSWORD, "password"),
        ('const k = "%s";', "AIza" + "Sy" + "Ab1" * 11, "Google key"),
        ("登录 %s 失败", "hf_" + "aB" * 17, "Hugging Face token"),
        ('"first\\n%s"', "hf_" + "aB" * 17, "Hugging Face token"),
        ("token: %s", "glpat-" + "cD4e" * 5, "GitLab token"),
        ("%s", "sk-svcacct-" + "eF5g" * 30, "OpenAI key"),
        ("%s.", "ghp_" + "aB3d" * 9, "GitHub token"),
        ("id %s", "AKIA" + "B2C3" * 4, "AWS key"),
        ('AWS_SECRET_ACCESS_KEY = "%s"', "gH6i/" * 8, "AWS secret key"),
        ("%s", "xoxb-" + "1234567890-" + "aB3d" * 6, "Slack token"),
        ("%s", "sk_" + "live_" + "aB3d" * 6, "Stripe key"),
        ("{'db_password': '%s'}", "sommer" + "2024!", "password"),
        ("  POSTGRES_PASSWORD: %s\n", "sommer" + "2024", "password"),
        ("Server=db;Password=%s;Pooling=true", PASSWORD, "password"),
        ("Authorization: Bearer %s", "f3a9" * 8, "access token"),
        ('- name: DB_PASSWORD\n  value: "%s"', PASSWORD, "password"),
        ('{"name": "API_TOKEN", "value": "%s"}', "f3a9" * 8, "key"),
        ('<property name="password" value="%s"/>', PASSWORD, "password"),
        ("ENV DB_PASSWORD %s", PASSWORD, "password"),
        ('process.env.DB_PASSWORD || "%s"', PASSWORD, "password"),
        ("x: ${DB_PASSWORD:-%s}", PASSWORD, "password"),
        ("CREATE USER shop WITH PASSWORD '%s';", PASSWORD, "password"),
        ("CREATE USER shop IDENTIFIED BY '%s';", PASSWORD, "password"),
        ('source.setPassword("%s");', PASSWORD, "password"),
        ('getConnection(url, "root", "%s");', PASSWORD, "password"),
        ("requirepass %s", PASSWORD, "password"),
        ("**Password:** %s", PASSWORD, "password"),
        ("- **DB_PASSWORD**: `%s`", PASSWORD, "password"),
        ("| Password | %s |", PASSWORD, "password"),
        ("The password is %s.", PASSWORD, "password"),
        ("password = %s", "8374" + "9201847", "password"),
        ('DB_PASSWORD = "%s"', "qzkxj" + "vwpmtrh", "password"),
        ('api_key: str = "%s"', "f3a9" * 8, "key"),
    ],
)
def test_the_value_alone_is_found(line, value, kind):
    text = line % value
    assert [(text[found.start : found.end], found.kind) for found in find_secrets(text)] == [(value, kind)]


@pytest.mark.parametrize(
    "text",
    [
        "postgres://user:password@localhost/db, postgres://user:${DB_PASSWORD}@db, mysql://u:{password}@db",
        "http://localhost:8080?mail=a@example.org",
        'password = "new_password"\npassword = form.password1\nlogin(password=new_password1, user=2)',
        'token = sha256_hexdigest(data)\ntoken = "punctuation.definition.h1"',
        "AKIA" + "IOSFODNN7EXAMPLE and ghp_" + "x" * 36,
        f'if text.startswith("{BEGIN}"):\n    return load(text)',
        'password = "12345678"\npassword = credentials\npassword = "strengthsword"',
        "| `password` | Required. |\nThe password is base64-encoded.",
        "task-" + "a1" * 20,
    ],
)
def test_stand_ins_and_code_are_no_secrets(text):
    assert find_secrets(text) == []


def test_an_aws_secret_is_found_by_the_id_before_it():
    pair = ["AKIA" + "B2C3" * 4, "gH6i/" * 8]
    assert values(",".join(pair)) == pair


@pytest.mark.parametrize("between", ["\n", "\r\n", "\\n", '\\n" +\n    "', "\n+", "\nE       "])
def test_a_private_key_is_one_secret_with_a_piece_for_each_line(between):
    text = between.join([BEGIN, *KEY_LINES, END, "a1" * 30])
    assert len(find_secrets(text)) == 1
    assert values(text) == KEY_LINES


def test_a_private_key_is_found_without_its_beginning_or_its_end():
    assert values("\n ".join([*KEY_LINES[1:], END])) == KEY_LINES[1:]
    assert values("\n".join([BEGIN, *KEY_LINES[:2]])) == KEY_LINES[:2]
