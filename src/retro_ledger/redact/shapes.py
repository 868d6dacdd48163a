"""Secrets that are known by their format, or by their place in a URL, a header or a command."""

import re

from retro_ledger.redact.look import MASK, is_stand_in

_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
_QUOTED = r"""(?<=')[^'\n]{1,512}+(?=')|(?<=")[^"\\\n]{1,512}+(?=\\?")"""
_OPEN = r"""(?:\\?["'])?"""
#: One argument of a shell command, without its quotes.
_ARGUMENT = rf"""{_OPEN}(?P<secret>{_QUOTED}|[^\s"'`|;&<>\\-][^\s"'`|;]{{2,512}}+)"""
#: The rest of one command, up to a flag.
_REST = r"(?: [^\n|;&]{0,300}?)? "
_READS_SECRET = (
    r"(?:--(?:password|passphrase|token)-(?:stdin|fd)|--with-token|\benv add\b"
    r"|\bsecrets? (?:put|set|create|versions add)\b|\bsudo -S|\b(?:ch)?passwd\b)"
)

# Each row has lowercase cues and a pattern. The group `secret` is masked, or else the whole match.
_Row = tuple[tuple[str, ...], str]

_FORMATS: tuple[_Row, ...] = (
    (("private key",), rf"(?s){_BEGIN}(?:(?!-----BEGIN).){{0,20000}}?-----END [A-Z0-9 ]+-----"),
    # Cut short: the lines of a key go, and prose that only mentions the header stays.
    (("private key",), _BEGIN + r"(?:(?>(?:\s|\\n)*)[A-Za-z0-9+/=]{20,}|(?:\r?\n|\\n)[A-Za-z0-9+/=]+)+"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"(?:gh[pousr]|github_pat)_[A-Za-z0-9_]{20,}"),
    (("glpat-", "gldt-", "glrt-", "pypi-"), r"(?:gl(?:pat|dt|rt)-|pypi-AgE)[\w-]{16,}"),
    (("sk-",), r"(?<![A-Za-z0-9-])sk-(?:(?:ant|proj|or|svcacct)-|(?=[A-Za-z0-9]{16}))[\w-]{16,}"),
    (("_live_", "_test_", "whsec_"), r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    (("akia", "asia"), r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    (("aiza", "ya29.", "gocspx-"), r"(?:AIza|ya29\.|GOCSPX-)[\w-]{24,}"),
    (("xox", "xapp-"), r"(?:xox[a-z]|xapp)-[\w-]{10,}"),
    (("npm_", "hf_", "gsk_", "r8_", "xai-", "pplx-"), r"\b(?:(?:npm|hf|gsk|r8)_|xai-|pplx-)[A-Za-z0-9]{20,}"),
    (("sg.",), r"\bSG\.[\w-]{16,64}\.[\w-]{16,}"),
    (("eyj",), r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"),
    (("age-secret-key-",), r"AGE-SECRET-KEY-1[A-Z0-9]{20,}"),
    ((":aa",), r"(?<=\d{8}:)AA[\w-]{30,}"),
    # Hex is taken for a hash, unless a vendor's prefix says otherwise.
    (
        ("sk_", "_v1_", "shp", "sbp_", "dapi", "key-", "pmak-", "nrak-", "rubygems_", "pul-", "keysib-"),
        r"(?<![\w/-])(?:sk_|do[por]_v1_|shp(?:at|ca|pa|ss)_|sbp_|dapi|key-|PMAK-|NRAK-|rubygems_|pul-|xkeysib-)"
        r"[0-9a-fA-Z]{24}[\w-]*",
    ),
    (
        ("live_", "secret_", "pat-", "pat_", "token_", "api_"),
        r"(?<![A-Za-z0-9/])(?:live|secret|pat|token|api)[_-](?:[a-z0-9]{2,4}-)?(?P<secret>[0-9a-f][0-9a-f-]{31,})",
    ),
)

_URLS_AND_HEADERS: tuple[_Row, ...] = (
    (("://",), r"://[^\s/:@]{0,256}+:(?P<secret>[^\s/]{1,512})@"),
    (("://",), r"://[^\s/:@]{1,256}+:(?!\d+/)(?P<secret>[^\s@]{1,128}+)@[\w.-]"),
    (("://",), r"https?://(?P<secret>[\w-]{20,512}+)@"),
    (("/v2/", "/v3/"), r"\.[a-z]{2,6}/v[23]/(?P<secret>[0-9a-f]{32})\b"),
    (("@tcp(",), r":(?P<secret>[^\s:]{1,128})@tcp\("),
    (
        ("hooks.slack.com", "/webhooks/"),
        r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<secret>[\w/-]{20,})",
    ),
    (
        ("authorization",),
        r"(?i)authorization[\"']?[:=,] ?[\"']?(?:bearer|basic|token|api-?key|key|bot|ssws) "
        r"(?P<secret>[\w.~+/=:-]{8,})",
    ),
    (("bearer ",), r"(?i)\bbearer (?![a-z_]{1,30}=\w)(?P<secret>(?=[\w.~+/=-]{0,64}\d)[\w.~+/=-]{12,})"),
    (("sig=", "signature="), r"(?i)[?&][\w-]{0,12}sig(?:nature)?=(?P<secret>[\w%+/=-]{16,})"),
)

#: Programs, and the flag or words that a password follows.
_PASSWORD_FLAGS = {
    "sshpass": "-p ?",
    "mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump 7z 7za rar unrar": "-p",
    "mongo mongosh mongodump mongorestore mongoimport mongoexport cqlsh cypher-shell": "-p ",
    "unlock-keychain create-keychain": "-p ",
    "security": r"import(?: [^\n|;&]{0,200}?)? -P ",
    "codecov": "-t ",
    "mc": r"alias set \S{1,64} \S{1,200} \S{1,64} ",
    "net": r"/user:\S{1,64} (?!/)",
    "docker podman buildah skopeo oras helm az oc cf": r"login(?: [^\n|;&]{0,200}?)? -p ",
    "add-generic-password add-internet-password ldapsearch ldapadd ldapmodify ldapwhoami": "-w ",
    "redis-cli valkey-cli": "(?:-a|AUTH) ",
    "sqlcmd bcp zip unzip mosquitto_pub mosquitto_sub ipmitool": "-P ?",
    "ssh-keygen": "-[NP] ",
    "openssl": r"(?:-k |-pass\w{0,4} pass:)",
    "keytool jarsigner": r"-\w{0,12}pass ",
    "curl": r"(?:-[uU] ?|--(?:proxy-)?user[ =])[\"']?[^\s:]{0,64}:",
    "http https xh": r"(?:-a|--auth) [\"']?[^\s:]{1,64}:",
    "smbclient rpcclient": r"-U [\"']?[^\s%]{1,64}%",
    "lftp": r"-u [\"']?[^\s,]{1,64},",
    "htpasswd": r"-\w{0,4}b\w{0,4} \S{1,200} \S{1,64} ",
    "rabbitmqctl": r"(?:add_user|change_password) \S{1,64} ",
    "secret": "(?:-b ?|--body[ =]|--value[ =])",
    "nmcli": "password ",
    "secretsmanager": "--secret-string[ =]",
}
_FLAG_OF = {program: flag for programs, flag in _PASSWORD_FLAGS.items() for program in programs.split()}
_COMMANDS: tuple[_Row, ...] = (
    (("identified ",), rf"(?i)\bidentified (?:with \w{{1,40}} )?by {_OPEN}(?P<secret>{_QUOTED})"),
    (("identified by ",), r"\bIDENTIFIED BY (?P<secret>\w{4,})"),
    (("set password ",), rf"(?i)\bset password for \S{{1,200}} ?= ?{_OPEN}(?P<secret>{_QUOTED})"),
    (("auth ",), r"(?<![\w-])AUTH (?P<secret>(?=\S{0,64}[a-z])(?=\S{0,64}\d)[^\s\"'`]{6,})"),
    ((":5432:",), r":5432:[\w*-]{1,64}:[\w*-]{1,64}:(?P<secret>[^\s\"'`]{3,})"),
    (("curl ",), r" (?:-u|--user) [\"']?(?P<secret>[\w-]{16,}+):(?:[\s\"']|$)"),
    (("vault login ",), r"\bvault login (?P<secret>(?=[\w.-]{0,64}\d)\w[\w.-]{6,})"),
    (("sqlplus ",), r"\bsqlplus (?:-\w )?\w{1,64}/(?P<secret>[^\s@]{3,128})"),
    (("securestring ",), rf"(?i)ConvertTo-SecureString (?:-String )?{_OPEN}(?P<secret>{_QUOTED})"),
    (
        ("requirepass ", "masterauth "),
        rf"(?m)(?:^|--|(?i:set) |(?=\w{{1,11}} \S{{0,64}}\d))(?:requirepass|masterauth) {_ARGUMENT}",
    ),
    # In any program, a user's flag and then this one. A port or a path has no such mix of characters.
    (
        (" -p ",),
        rf" (?:-[uU]|--user(?:name)?) \S{{1,64}} -[pP] {_OPEN}"
        r"(?P<secret>(?=\S{0,64}\d)[A-Za-z][\w!@#%^*+]{6,64}+)(?![./:=-])",
    ),
    # A user and a password, as a pair of arguments.
    (
        ("auth", "login(", "credential("),
        rf"""(?i:auth ?= ?|auth|\.login|authenticate|credential)\(\\?["'][^"'\n]{{1,100}}+["'], ?{_OPEN}"""
        rf"(?P<secret>(?=\S{{0,64}}\d)(?:{_QUOTED}))",
    ),
    (
        (" as the pass", " as pass"),
        r"(?<![^\s\"'`])(?P<secret>(?=\w{0,64}\d)[A-Za-z][^\s\"'`]{5,64}+)[\"'`]? as (?:the )?password\b",
    ),
    (
        ("login ",),
        rf"(?:\bmachine \S{{1,200}}\s{{1,9}}|\bdefault )login \S{{1,200}}\s{{1,9}}password {_ARGUMENT}",
    ),
    (("<<<",), rf"{_READS_SECRET}[^\n|;&<]{{0,200}}+<<< ?{_ARGUMENT}"),
    (
        ("-stdin", "-fd", "--with-token", "secret", "env add", "sudo -s", "passwd"),
        rf"""\b(?:echo|printf) (?:-[ne] |["']?%s(?:\\n)?["']? )?{_ARGUMENT}(?:\\?["'])? ?\|"""
        rf"[^\n|;&]{{0,200}}?{_READS_SECRET}",
    ),
)
#: What introduces a list of `name=value` pairs, any of which may be a secret whatever its name.
_LISTS: tuple[_Row, ...] = (
    (
        ("cookie", " -b "),
        r"""(?i)(?:cookies?["']?:|--cookie|curl [^\n]{0,300}?-b) ?["']?(?:[\w.-]++=[^\s;"']*+(?:; ?)?)+""",
    ),
    (("secrets set ", "kv put "), r"""\b(?:secrets set|kv put \S{1,200})(?: \w++=[^\s|;&]++)+"""),
)
_LISTED_VALUE = (
    r"""(?i)(?<![\w.-])(?!path=|domain=|expires=|samesite=|max-age=)[\w.-]++=["']?(?P<secret>[^\s;"']{6,})"""
)
#: One flat pass over the cues takes half the time of one pass a row.
_BY_CUE = [(cue, pattern) for cues, pattern in (*_FORMATS, *_URLS_AND_HEADERS, *_COMMANDS) for cue in cues]


def mask(text: str) -> str:
    lowered = text.lower()
    for pattern in dict.fromkeys([pattern for cue, pattern in _BY_CUE if cue in lowered]):
        text = re.sub(pattern, _masked, text)
    for cues, pattern in _LISTS:
        if any(map(lowered.__contains__, cues)):
            text = re.sub(pattern, lambda pairs: re.sub(_LISTED_VALUE, _masked, pairs[0]), text)
    for program in sorted(_FLAG_OF.keys() & re.findall(r"[\w-]+", text)):
        text = re.sub(rf"(?<![\w.-]){program}{_REST}{_FLAG_OF[program]}{_ARGUMENT}", _masked, text)
    return text


def _masked(found: re.Match[str]) -> str:
    if "secret" not in found.re.groupindex:
        return MASK
    if is_stand_in(found["secret"]):
        return found[0]
    start, end = found.span("secret")
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]
