import random
import re
import string
import uuid
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from retro_ledger import known
from retro_ledger.redact import redact
from retro_ledger.redact.values import MASK

# Joined here so that secret scanners do not take this file for a leak.
FILL = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("used ghp_" + FILL + " here", "used [REDACTED] here"),
        ("key sk-ant-" + FILL, "key [REDACTED]"),
        ("id AKIA" + "ABCDEFGH12345678.", "id [REDACTED]."),
        ("xoxb-" + FILL, "[REDACTED]"),
        ("eyJ" + f"{FILL}.{FILL}.{FILL}", "[REDACTED]"),
        ("postgres://app:s3cr@t@db.example/x", "postgres://app:[REDACTED]@db.example/x"),
        ("redis://:hunter2@db", "redis://:[REDACTED]@db"),
        ("https://bob:a/b+c@host/x", "https://bob:[REDACTED]@host/x"),
        ("a -----BEGIN RSA PRIVATE" + " KEY-----\nMII\n-----END RSA PRIVATE KEY----- b", "a [REDACTED] b"),
        ("cut -----BEGIN OPENSSH PRIVATE" + " KEY-----\nb3Bl", "cut [REDACTED]"),
        ("DB_PASSWORD=correcthorse make", "DB_PASSWORD=[REDACTED] make"),
        ('{"api_key": "two words"}', '{"api_key": "[REDACTED]"}'),
        ("password: hunter22 failed", "password: [REDACTED] failed"),
        ("-H 'Authorization: Basic dXNlcjpwYXNz'", "-H 'Authorization: Basic [REDACTED]'"),
        ("curl -u me:letmein host", "curl -u me:[REDACTED] host"),
        (
            "SECRET_KEY_BASE=9f8e7d6c5b4a DB_PASS=hunter2hunter2",
            "SECRET_KEY_BASE=[REDACTED] DB_PASS=[REDACTED]",
        ),
        ("mysql -u root -pS3cret app", "mysql -u root -p[REDACTED] app"),
        ("docker login -u me -p S3cret99", "docker login -u me -p [REDACTED]"),
    ],
    ids=range(18),
)
def test_a_secret_goes_and_its_context_stays(text, left):
    assert redact(text) == left
    assert redact(left) == left


@pytest.mark.parametrize(
    "text",
    [
        "fixed in 3f786850e387550fdab836ed7e6dc881de23001b and 1234e56",
        "the token: expired too early",
        "set GITHUB_TOKEN=$TOKEN first",
        "max_tokens=4096 is too low",
        "see http://localhost:3000/users/@me and git@github.com:a/b.git",
        "the task-runner-configuration-file is missing",
        "token=get_token() returns None",
        "no -----BEGIN RSA PRIVATE" + " KEY----- header in the pem, so I made a new one",
        "unexpected token: 'EOF_MARK'",
        "The token is base64-encoded, and max_token=100000",
        "credentials: config/aws2.json",
        "SORT_KEY=created_at",
        "PWD=/home/app/project",
    ],
)
def test_ordinary_text_is_kept(text):
    assert redact(text) == text


ALPHABETS = {
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "low": string.ascii_lowercase + string.digits,
    "up": string.ascii_uppercase + "234567",
    "b62_": string.ascii_letters + string.digits,
    "b64_": string.ascii_letters + string.digits + "+/",
}
TYPED = {
    "word": ["correcthorse", "swordfish"],
    "words": ["these-are-invented"],
    "phrase": ["ozone drill grab fiber curtain grace"],
    "pw": ["Invented4Badger", "hunter2024"],
    "sym": ["Tr0ub4dor!x", "P#ssw0rd9"],
}


def drawn(kind, chance):
    if kind in TYPED:
        return chance.choice(TYPED[kind])
    if kind == "uuid":
        return str(uuid.UUID(int=chance.getrandbits(128)))
    alphabet, length = re.fullmatch(r"(b6[24]_|\D+)(\d+)", kind).groups()
    return "".join(chance.choices(ALPHABETS[alphabet], k=int(length)))


def filled(line, chance):
    """The line with its «kind» marks filled, and the longest filling."""
    parts = re.split("[«»]", line.replace("\\n ", "\n ").replace("\\t", "\t"))
    parts[1::2] = [drawn(kind, chance) for kind in parts[1::2]]
    return "".join(parts), max(parts[1::2], key=len, default="")


def probes(name):
    """Each line of the file, with 20 fillings."""
    chance = random.Random(1)
    for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines():
        yield line, [filled(line, chance) for _ in range(20)]


def leaks(text, secret):
    left = redact(text)
    return any(secret[start : start + 7] in left for start in range(len(secret) - 6))


def test_secrets_go_by_their_format_their_context_or_their_look():
    leaked = {line: sum(leaks(*it) for it in fillings) for line, fillings in probes("secrets.txt")}
    # Now and then random text reads like words.
    assert {line: count for line, count in leaked.items() if count > 2} == {}
    assert sum(leaked.values()) <= 0.005 * 20 * len(leaked)


def test_each_shipped_shape_has_an_example_that_it_masks():
    chance = random.Random(1)
    for shape in known.load("secrets")["shapes"]:
        text, secret = filled(shape["example"], chance)
        pattern = shape["pattern"]
        for name, part in known.load("secrets")["parts"].items():
            pattern = pattern.replace(f"{{{name}}}", part)
        assert re.search(pattern, text), shape
        assert any(cue in text.lower() for cue in shape["cues"]), shape
        assert secret not in redact(text), shape


def test_hashes_names_paths_and_talk_about_secrets_stay():
    texts = [text for _, fillings in probes("ordinary.txt") for text, _ in fillings]
    assert [redact(text) for text in texts if redact(text) != text] == []


PARTS = ["password", "API_KEY", "token", "=", ": ", " ", "'", '"', "\n", "hunter22", FILL, MASK, "İ", "a.b/"]


@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
def test_only_masks_are_added(text):
    kept = map(re.escape, redact(text).split(MASK))
    assert re.fullmatch(".+".join(kept), text, re.DOTALL)


def test_no_secret_of_a_note_or_its_failure_reaches_a_retro(project):
    project.run(
        "observe",
        "Logging in with sshpass -p 'Invented4Badger' hung",
        "--command",
        "redis-cli -a Invented5Badger ping",
        "--error",
        "error: refused Cookie: id=Invented6Badger",
    )
    project.run("drain", "--action", "all")
    stored = b"".join(project.files().values()).decode()
    assert "Badger" not in stored
    assert all(kept + MASK in stored for kept in ("-p '", "-a ", "id="))
