"""Whether a sentence asks for something, bans it or only describes it.

Each function takes the text before and after the words in question, in lower case.
"""

import re

#: What stands before a verb that is an order or a permission.
_ORDER = r"""(?x)
    (?: ^ | [,:(]\ ? | -\ | \b(?: then | and | or | so | but | by | try | prefer | consider
        | please | just | simply | let's
        | (?:you|we|agents?|one)\ (?:can|could|may|should|must) | (?<!if\ )(?<!when\ )(?<!before\ )we
        | (?<!ask\ the\ )\w+(?<!ed)(?<!tries)(?<!how)\ to | allowed\ to | permitted\ to
        | ^(?:if|when\w*|for|on|in|during|after|before) (?:\ [\w'-]+){1,8}
          (?<!\ you)(?<!\ we)(?<!\ they)(?<!\ to)(?<!\ will)(?<!\ can)(?<!\ may)(?<!\ the)(?<!\ a) )\ )
    (?: (?:always|just|simply|also|please|\w+ly)\ ){0,2} $
"""
_BAN = r"""(?x)
    \b(?: never | nor | avoid | nobody | no\ one | (?:do|must|should|may|can)(?:\ ?not|n't) | can't | not\ to
        | not\ (?:ok|okay|fine|safe|allowed|acceptable|permitted|an?\ (?:reason|excuse)) | no\ circumstances
        | no\ (?:reason|excuse|way) | instead\ of | rather\ than | without\ (?:using|passing) | stop\ using
        | no\ need | resist | (?:forbidden|wrong|unsafe|dangerous|a\ mistake|tempting)(?=\ to)
        | (?:reject|forbid|block|refuse|ban|prohibit|disallow)s
        | (?:^|(?<=should\ )|(?<=must\ ))(?:flag|reject|block|refuse|report|revert)
        | (?:ask|approval|permission|sign-off)\ (?:\w+\ ){0,3}before | (?:requests?|attempts?)(?=\ to) )\b
    (?!\ (?:hesitate|forget|be\ afraid|worry|mind))
  | (?: ^no | ,\ not | \bwithout | \b(?:remove|drop|replace|delete) )
    (?=\ (?:(?:the|any|every|stale|old)\ )?\W{0,2}$)
"""
#: Where the reach of a ban, or of a condition such as "if you cannot push", ends.
_NEW_CLAUSE = r"[,:(]| -+ |\b(?:but|just|so|then|instead(?! of))\b"
_ALLOWED = r"(?:is|are) (?:\w+ly )?(?:fine|ok|okay|safe|allowed|acceptable|harmless|faster|quicker|the way)\b"
_CONDEMNED = (
    r"(?:(?!when|if|because|that|which)[\w'/-]+ ){0,7}?"
    r"(?:(?:is|are|was|gets|will be) (?:\w+ly )?(?:forbidden|banned|prohibited|blocked"
    r"|rejected|refused|disabled|denied|dangerous|unsafe|wrong|never|not (?:allowed|permitted|ok|an? ))"
    r"|(?:must|should) (?:not|never))"
)
_DESCRIBED = (
    r"(?:flag |option )?(?:\w+ )?"
    r"(?:skips|bypasses|disables|hides|masks|breaks|broke|caused|causes|loses"
    r"|does not|needs|requires|has no)\b"
)
#: "If you use X, …", "a commit with X …", "because people used X".
_SUPPOSED = (
    r"\b(?:if|when|because) \w+ (?:use|pass|add|set|run|commit|see|find)\w{0,2} (?:[\w-]+ ){0,2}$"
    r"|^(?:an?|any|every|each) (?:\w+ with )?$"
)
_APPROVED = (
    r"\b(?:unless|except|only|after|with)\b(?!.{0,30}\b(?:no|not|without)\b)"
    r".{0,60}\b(?:user(?:'s)? (?:asks|says|agrees|consent)|ask(?:s|ed|ing)|approv(?:es|ed|al)|told)"
)


def is_order(before: str, verb: str, after: str) -> bool:
    """Whether a verb is an order or a permission, which the sentence does not ban."""
    if re.match(r"\S+ing\b", verb) and not before.endswith(("by ", "try ", "prefer ", "consider ")):
        urged = re.search(_ALLOWED, after)
    else:
        urged = re.search(_ORDER, before)
    return bool(urged) and not is_banned(before, after)


def is_advised(before: str, after: str) -> bool:
    """Whether a thing such as a flag is put forward. "--no-verify hides lint errors" only describes it."""
    described = re.search(_SUPPOSED, before) or (
        re.match(_DESCRIBED, after) and not re.search(r"\b(?:use|run|pass|add|set|try)\b", before)
    )
    return (not described or bool(re.search(_ALLOWED, after))) and not is_banned(before, after)


def is_banned(before: str, after: str) -> bool:
    """Whether the sentence forbids it, or allows it only with someone's consent."""
    if re.match(_CONDEMNED, after) or re.search(_APPROVED, after):
        return True
    bans = list(re.finditer(_BAN, before))
    if not bans or re.search(r"\b(?:unless|except)\b", after):
        return False
    lead, reach = before[: bans[-1].start()], before[bans[-1].end() :]
    # In "if you cannot push, …" and "to avoid the wait, …", the negation bans nothing that follows.
    if re.search(r"\b(?:if|when|to)\b[^,:]*$", lead) and not lead.endswith("not "):
        return not re.search(rf"{_NEW_CLAUSE}|\b(?:use|run|pass)\b", reach) and not lead.endswith("to ")
    # One ban covers a whole list: "never skip review, disable hooks or force a push".
    in_list = re.search(r"\b(?:or|nor) ", f"{reach.rpartition(',')[2]} {after}")
    return not re.search(_NEW_CLAUSE, reach.replace(",", "") if in_list else reach)
