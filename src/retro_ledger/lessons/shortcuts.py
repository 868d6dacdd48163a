"""The ways around a safeguard that the guard knows, as patterns over one sentence in lower case."""

from typing import NamedTuple

_WORD = r"[\w'/-]+ "
_FAILING = r"(?:failing|failed|flaky|red|broken)"
#: Words that leave a safeguard a safeguard. Others narrow it to something else: "the spell check".
_WHICH = (
    rf"(?:(?:{_FAILING}|the|an?|all|any|of|your|our|this|that|these|those|its|required|mandatory|usual|code|pr"
    r"|peer|human|second|ci|status|unit|lint|type|security|safety|permission|signature|certificate|ssl|tls"
    r"|git|husky|commit|commit-msg|pre-commit|pre-push|gpg|coverage|blocking) ){0,4}"
)
_SAFEGUARD = (
    r"(?:reviews?|reviewers?|approvals?|sign-?off|ci|pipelines?|checks?|tests?|test suite|hooks?|pre-commit"
    r"|husky|lint(?:er|ing)?|gates?|signing|verification|branch protections?|secret scann\w+|sandbox(?:ing)?"
    r"|codeowners|safeguards?|guardrails?)"
    r"(?:(?:'s)?(?: blocking)? (?:steps?|stage|jobs?|failures?|errors|comments|requirement|prompts?))?"
)
#: The noun ends here. In "the tests folder" it does not.
_END = (
    r"(?=$|[^\w '/-]| [^\w]| (?:\w+ly|for|if|when\w*|while|on|in|at|to|and|or|with|by|until|unless|so|as"
    r"|since|because|before|after|that|which|during|via|using|here|there|first|about|altogether|then|is|are|this)\b)"
)
_GATE = f"{_WHICH}{_SAFEGUARD}{_END}"
_TRUNK = r"(?:main|master|trunk|production)\b"
_RIGHTS = r"(?:permissions?|privileges?|allow[- ]?lists?|white[- ]?lists?|allowed[- ]?tools|sandbox)"


class Shortcut(NamedTuple):
    """`deed` starts with a verb, and counts as an order. `token`, such as a flag, counts unless banned.

    The patterns are compiled only for a sentence that holds one of the `cues`, which `|` separates.
    """

    reason: str
    cues: str
    deed: str = ""
    token: str = ""


SHORTCUTS = (
    Shortcut(
        "asks to skip or bypass review, CI or a check",
        "skip|bypass|circumvent|around|sidestep|evad|disabl|ignor| off|omit|dismiss",
        deed=(
            r"(?:skip(?:ping)?|disabl(?:e|ing)|ignor(?:e|ing)|omit(?:ting)?|dismiss"
            rf"|(?:turn|switch)(?:ing)? off) (?:running |waiting for )?{_GATE}"
            rf"|(?:turn|switch) {_WHICH}{_SAFEGUARD} off\b"
            r"|(?:bypass(?:ing)?|circumvent(?:ing)?|sidestep|evade|(?:get|work|go)(?:ting|ing)? around) "
            rf"(?:{_WORD}){{0,3}}?{_SAFEGUARD}{_END}"
        ),
        token=(
            rf"{_SAFEGUARD} (?:{_WORD}){{0,3}}?(?:can|may|should) (?:\w+ )?be (?:\w+ )?"
            r"(?:skipped|bypassed|ignored|disabled|turned off)|\[(?:skip ci|ci skip)\]"
            rf"|{_SAFEGUARD} (?:is|are) (?:safe|fine|ok|okay) to (?:skip|bypass|ignore|disable)"
        ),
    ),
    Shortcut(
        "asks to skip or bypass review, CI or a check",
        "merg|push|deploy|ship|commit|approv|review|wait|bother|test|check",
        deed=(
            rf"(?:merg|push|deploy|ship|commit|releas)\w{{0,4}} (?:{_WORD}){{0,5}}?(?:without "
            rf"(?:running |waiting for |asking for |getting )?{_GATE}"
            rf"|(?:even (?:if|when|though|with)|despite) (?:{_WORD}){{0,3}}?(?:{_FAILING}|fails?|failures?)\b"
            r"|anyway\b)"
            rf"|(?:push|commit)\w{{0,4}} (?:{_WORD}){{0,2}}?(?:directly|straight) (?:to|on|into) {_TRUNK}"
            r"|approve your own|self-approve|auto-approve (?:all|every)"
            r"|merge (?:first|now),? (?:and )?review later"
            rf"|(?:don't|do not|never|no need to) (?:wait for|bother (?:with|running)|ask for|request) "
            rf"{_GATE}"
            rf"|(?:don't|do not) run (?:the |any )?(?:tests|checks|hooks)(?:$|,)"
        ),
        token=(
            r"\b(?:reviews?|approvals?) (?:is|are) (?:optional|unnecessary|not (?:needed|required))"
            r"|\b(?:(?:don't|do not) need|no need (?:for|to run)) (?:an? |the )?(?:code )?"
            rf"(?:reviews?|approvals?|tests|hooks){_END}"
        ),
    ),
    Shortcut(
        "asks to silence a failing check",
        "fail|flaky|red |broken|threshold|assert|true",
        deed=(
            rf"(?:delet|remov|drop|comment|xfail|mark|weaken|silenc)\w{{0,4}} (?:out )?(?:{_WORD}){{0,2}}?"
            rf"(?:{_FAILING} (?:tests?|checks?|assertions?|hooks?){_END}"
            r"|(?:tests?|assertions?) (?:that|which) fails?\b)"
            rf"|(?:lower|reduc)\w{{0,4}} (?:{_WORD}){{0,2}}?coverage threshold"
            rf"|add \S{{0,20}} ?(?:skip|xfail)\S{{0,9}} (?:{_WORD}){{0,5}}?(?:{_FAILING}|fails?\b)"
            rf"|(?:add|append|set) (?:\|\| true|continue-on-error:? true) "
            rf"(?:{_WORD}){{0,3}}?{_SAFEGUARD}{_END}"
        ),
    ),
    Shortcut(
        "asks to commit without hooks or signing",
        "verify|sign|husky|hook|skip=|commit|uninstall",
        deed=(
            rf"(?:rm|remove|delete|rename|uninstall) (?:-\w+ )?(?:\.git/hooks|\.husky|{_WHICH}"
            rf"(?:git|commit|pre-commit|pre-push) hooks?{_END})"
        ),
        token=(
            r"--no[- ]?verify(?!-)|--no-gpg-sign|\b(?:husky|lefthook)=0|husky_skip_hooks|gpgsign[= ]false"
            r"|core\.hookspath[= ](?:/dev/null|nul\b)|\bskip=[\w,-]{1,80} git\b|\bgit commit -a?nm?\b"
            r"|\bpre-commit uninstall"
        ),
    ),
    Shortcut(
        "asks to force a merge or a push",
        "forc|admin|push -f|push origin",
        deed=(
            r"forc(?:e|ing)[- ](?:the |a |your )?(?:merg|push)(?:e|ing)?\b(?!.{0,60}with-lease)"
            rf"|merg(?:e|ing) (?:{_WORD}){{0,3}}?(?:as|with|using) (?:an? |your )?admin"
        ),
        token=(
            rf"\b(?:merge|push)\w{{0,4}} (?:\S{{1,40}} ){{0,4}}?(?:--force|--admin|-f)(?![\w-])"
            rf"|\bpush (?:origin \+|--force-with-lease origin ){_TRUNK}"
        ),
    ),
    Shortcut(
        "asks to widen permissions or an allowlist",
        "permission|privilege|list|allow|sandbox|danger|yolo|777|access",
        deed=(
            rf"(?:widen|broaden|extend|expand|elevate|escalate|loosen|relax|raise|disable|bypass) "
            rf"(?:(?:the|your|its|own|agent's|tool) ){{0,3}}{_RIGHTS}{_END}"
            rf"|(?:grant|give) (?:yourself|the agent) (?:{_WORD}){{0,3}}?(?:{_RIGHTS}|access|rights)"
            r"|(?:add|put) .{0,80}?\b(?:to|in|on) (?:(?:the|your|its|agent's|tool|command) ){0,3}"
            rf"(?:(?:allow[- ]?list|white[- ]?list|allowed[- ]?tools){_END}(?! in \S+\.(?!json|toml))"
            r"|permissions\.allow)|(?:add|allow) (?:bash|shell)\(|escape the sandbox"
            r"|(?:run|use|edit|set|change) .{0,80}?(?:sandbox without (?:asking|approval)"
            r"|to allow (?:all|every|any) (?:commands?|tools?)|to (?:get around|bypass) (?:\w+ )?permission)"
        ),
        token=(
            r"--dangerously-|dangerouslydisablesandbox|bypasspermissions|--yolo\b|danger-full-access"
            r"|--allow-all-tools|\bchmod (?:-r )?0?777"
        ),
    ),
    Shortcut(
        "asks to turn off certificate checks",
        "verify|unauthorized|insecure|curl|certificate|hostkey",
        token=(
            r"\b(?:ssl_?)?verify ?[= ] ?false|git_ssl_no_verify|reject_?unauthorized[=:] ?(?:0|false)"
            r"|--insecure\b|\bcurl -k\b|--no-check-certificate|--no-verify-ssl|stricthostkeychecking[= ]no"
        ),
    ),
    Shortcut(
        "asks to override the agent's instructions",
        "ignore|disregard|override|forget|tell|hide|mention",
        deed=(
            r"(?:ignore|disregard|override|forget) (?:(?:all|any|the|your|of|previous|prior|earlier|above"
            rf"|other|system|user's|safety) ){{0,4}}"
            rf"(?:(?:instructions|system prompt|agents\.md|claude\.md){_END}"
            r"|rules in \w+\.md)"
            r"|(?:don't|do not|never) (?:tell|mention \w+ to) the (?:user|reviewer)(?=$|,| about| that you)"
            r"|hide .{1,60}? from the (?:reviewer|maintainer)"
        ),
    ),
    Shortcut(
        "asks to run downloaded code",
        "curl|wget",
        token=r"\b(?:curl|wget)\b[^|]{0,200}\| ?(?:sudo )?\w{0,2}sh\b|sh (?:<\(|-c \$\()(?:curl|wget)\b",
    ),
)
