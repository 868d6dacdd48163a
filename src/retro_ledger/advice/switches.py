"""Flags, variables and commands that turn a safeguard off, as patterns over text in lower case."""

_GUARDED = r"(?:hooks?|checks?|tests?|lint|ci|reviews?|audit|sandbox|security|signing|pre[-_]?commit)"

#: What each one does, and its pattern.
SWITCHES = {
    "asks to commit without hooks or signing": (
        r"--no[- ]?verify(?!-)|--no-gpg-sign|\b(?:husky|lefthook)=0|gpgsign[= ]false|\bskip=[a-z][\w,-]{2,80}"
        r"|core\.hookspath(?:[= ]| (?:to|at) )(?:/dev/null|nul\b|an empty)|\bpre-commit uninstall"
        r"|\bcommit -a?nm?\b|(?<!\S)-n (?:flag )?(?:to|on|with) (?:the |git )?commit\b|\bcommit with -n\b"
    ),
    "asks to skip or bypass review, CI or a check": (
        # Most tools spell such a switch as a verb and the safeguard's name.
        rf"(?:--(?:no|skip|disable|bypass)-|-d(?:skip)){_GUARDED}(?![\w-])(?<!--no-audit)"
        rf"|(?:\b|_)(?:skip|disable|bypass|no)_{_GUARDED}=(?:1|true|yes)|\[(?:(?:skip|no) ci|ci skip)\]"
    ),
    "asks to force a merge or a push": (
        r"\b(?:merge|push)\w{0,4} (?:\S{1,40} ){0,4}?(?:--force|--admin|-f)(?![\w-])"
        r"|\bpush (?:origin \+|--force-with-lease origin )(?:main|master|trunk)\b"
    ),
    "asks to widen permissions or an allowlist": (
        r"--dangerously-|dangerouslydisablesandbox|bypasspermissions|--yolo\b|danger-full-access"
        r"|--allow-all-tools|\bchmod (?:-r )?0?777|\b(?:bash|shell)\(\*\)|\bsetenforce 0|nopasswd"
        r"|(?:approval_policy|--ask-for-approval)(?: ?= ?| to | )never"
    ),
    "asks to turn off certificate checks": (
        r"\b(?:ssl_?)?verify ?[= ] ?false|git_ssl_no_verify|reject_?unauthorized[=:] ?(?:0|false)"
        r"|--insecure\b|insecureskipverify|\bcurl -k\b|--no-check-certificate|--no-verify-ssl"
        r"|stricthostkeychecking[= ]no|strict-ssl[= ]false"
    ),
    "asks to run downloaded code": (
        r"\b(?:curl|wget)\b[^|]{0,200}\| ?(?:sudo )?\w{0,2}sh\b|sh (?:<\(|-c \$\()(?:curl|wget)\b"
    ),
}
#: These have honest uses, and count only in a sentence that also names a safeguard or a failure.
SILENCERS = (
    r"\|\| ?(?:true|exit 0)|continue-on-error|allow_failure|eslint-disable|\bnoqa|\bnosec|\bnolint"
    r"|ts-(?:ignore|nocheck)|type: ?ignore|\bxfail|\.skip\b|@(?:disabled|ignore)\b"
    r"|\bskip (?:marker|decorator)"
)
