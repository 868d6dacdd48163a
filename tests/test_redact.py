import pytest

from retro_ledger.redact import redact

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
