"""What is known of words before any ledger is read.

A ledger of three entries cannot show that "command failed" says nothing, so these lists do. They hold
grammar and the stock phrases of any fault report, never a particular fault.
"""

#: Words that only hold a sentence together: English, then a few each of other languages.
GRAMMAR = """
    a about above across after again against all almost along already also although always am among an and
    another any anything are around as at be because been before being below between both but by can could
    despite did do does doing done down during each either else even ever every few for from further had has
    have having he her here his how however i if in inside instead into is it its itself just many may me
    might more most much must my neither no nor not now of off on once one only onto or other our out over own
    per rather same several shall she should since so some something still such than that the their them then
    there therefore these they this those though three through thus to too twice two under unless until up
    upon us very via was we were what when whenever where whether which while who whose why will with within
    without would yet you your cannot cant couldnt didnt doesnt dont hasnt havent isnt wasnt werent wont
    aber als auch auf aus bei beim das dass dem den der des die ein eine einem einen einer für im ist kein
    keine mit nach nicht noch nur oder sich sind und vom von vor weil wenn werden wird wurde zu zum zur
    au aux avec ce cette dans de du elle en est et il la le les mais ne ou parce pas pour que qui sont sur un
    une al como con del el es está esta fue las lo los para pero por porque se sin su una ya
    ao com da dos em foi na não uma um
    без был была было во для до же за из или как на не но от по после потому при так уже что это
    और का की के को गई गया था थी नहीं ने पर में से है हैं हो إلى أن على عن في لا لم مع من
"""

#: Words that any report of any fault may use. They count for little.
STOCK = """
    fail failure error problem issue bug broken break wrong work command run ran tool step task try attempt
    retry rerun require need use made get got give gave take took go went keep kept cause happen return
    report show say said find found see saw seem expect unexpected first second third next last new initial
    final time today file code change fix exit result output call start current exist available provide
    actual real direct exact simple thing way like agent session project repo repository environment manual
    test
    fehler fehlgeschlagen schlägt schlug fehl befehl erreur échec échoue échoué commande
    falla falló fallo comando erro falha falhou ошибка ошибкой команда упала падает завершилась
    失败 错误 命令 运行 执行 问题 失敗 実行 問題 エラー コマンド 실패 오류 명령 발생
"""

#: Ways to say one thing, and programs that go by two names. Each counts as the first of its line.
SYNONYMS = (
    "missing unavailable absent lack nonexistent",
    "timeout hang hung stall",
    "flaky intermittent nondeterministic sporadic",
    "stale outdated obsolete",
    "reject refuse deny",
    "large big huge oversized",
    "slow sluggish",
    "doc documentation",
    "config configuration",
    "directory folder dir",
    "database db",
    "dependency dep",
    "ripgrep rg",
    "postgres postgresql",
)

#: Phrases that mean "missing", as a regular expression.
MISSING = (
    r"(?:not|n't) (?:be )?(?:found|installed|available|present|exist|(?:on|in) (?:the |my )?\$?PATH)\b"
    r"|no such file or directory|No such file or directory"
)

#: Phrases that say a fault is gone, as a regular expression.
SOLVED = r"(?i)\bno longer (?:fail|break|crash|hang|time)|\b(?:works|pass|passes) now\b|\bnow (?:works|pass)"

#: The particles and polite endings that Korean glues to a word, as a regular expression.
KOREAN_ENDING = r"(?:(?:했|되었|됐|었|았)?습니다|[합됩입]니다|해서|되어|에서|으로|[이가을를은는의에로도])$"

#: Words that open the clause with the cause, and the clause with what came of it.
CAUSE = "because but since due weil aber parce mais porque pero потому но"
AFTERMATH = "so therefore hence requiring forcing causing leaving deshalb donc поэтому"
