import os
import subprocess
import sys
from itertools import combinations
from random import Random

import pytest
from hypothesis import given, strategies as st

from retro_ledger.matching.grouping import Note, group
from retro_ledger.matching.titles import shared_terms

PORT = [
    "The dev server keeps port 3000 after a crash.",
    "Port 3000 was still held by a crashed dev server, so the restart failed.",
    "Restart failed with EADDRINUSE: the old dev server still owned port 8080.",
]
PYTHON = [
    "python is not on the PATH",
    "The edit script failed because the python executable is unavailable.",
    "python: command not found, had to use python3",
]
DISK = [
    "Docker build ran out of disk space.",
    "No space left on device during docker build",
    "The disk filled up while building the docker image.",
]
#: Each list is one fault, in the ways that it was told.
FAULTS = [
    PORT,
    PYTHON,
    DISK,
    ["The login test is flaky on CI.", "CI failed intermittently in the login test; a rerun passed."],
    ["npm install times out behind the proxy.", "The corporate proxy made npm install hang for minutes."],
    ["The command failed because the TLS certificate had expired."],
    ["The command failed because the lockfile has merge conflicts."],
    ["make: command not found"],
    ["cargo: command not found"],
    ["The linter is slow."],
    ["The docs site is slow."],
    ["The upload test failed with a timeout."],
    ["The parser test failed with a segfault."],
    ["数据库连接超时，测试无法运行", "测试时连接数据库又超时了", "数据库连接总是超时"],
    ["构建命令失败，磁盘空间不足", "磁盘空间不够导致构建失败"],
    ["部署命令失败，证书已过期"],
    ["データベースへの接続がタイムアウトしました", "テスト中にデータベース接続がタイムアウトする"],
    ["証明書の期限が切れてコマンドが失敗しました"],
    ["ディスク容量が足りずコマンドが失敗しました"],
    ["Тесты падают, потому что база данных не запущена", "Забыл запустить базу данных перед тестами"],
    ["Команда завершилась с ошибкой: истёк сертификат"],
    ["Команда завершилась с ошибкой: нет места на диске"],
    ["Der Build schlägt fehl, weil die Festplatte voll ist.", "Festplatte voll, Build abgebrochen."],
    ["Der Befehl schlägt fehl, weil das Zertifikat abgelaufen ist."],
    ["La migración falla porque la tabla está bloqueada.", "Tabla bloqueada durante las migraciones."],
    ["데이터베이스 연결이 시간 초과되었습니다", "테스트에서 데이터베이스 연결 시간 초과가 발생했습니다"],
    ["인증서가 만료되어 명령이 실패했습니다"],
    ["디스크 공간이 부족해서 명령이 실패했습니다"],
    ["การเชื่อมต่อฐานข้อมูลหมดเวลา", "ฐานข้อมูลหมดเวลาการเชื่อมต่ออีกแล้ว"],
    ["ใบรับรองหมดอายุ"],
    ["डेटाबेस कनेक्शन टूट गया", "परीक्षण में डेटाबेस का कनेक्शन फिर टूट गया"],
    ["انتهت مهلة الاتصال بقاعدة البيانات", "الاتصال بقاعدة البيانات انتهت مهلته مرة أخرى"],
]
TEXTS = [text for fault in FAULTS for text in fault]
NOTES = st.lists(
    st.builds(
        Note,
        st.sampled_from(TEXTS[:12]) | st.text(max_size=20),
        st.sampled_from(["", "Restarted it."]),
        key=st.sampled_from(["", "", "a", "b"]),
        cause=st.sampled_from(["", "", "x", "y"]),
        standing=st.booleans(),
    ),
    max_size=14,
)


def notes_of(texts, key=""):
    return [Note(text, key=key) for text in texts]


def partition(notes):
    return sorted(sorted(found) for found in group(notes))


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if len(fault) > 1], ids=lambda fault: fault[0])
def test_rewordings_join_with_no_other_notes_to_learn_from(fault):
    assert partition(notes_of(fault)) == [list(range(len(fault)))]


def test_no_two_unrelated_faults_join_over_stock_phrases_or_one_word():
    pairs = [(a, b) for one, other in combinations(FAULTS, 2) for a in one for b in other]
    assert [pair for pair in pairs if len(group(notes_of(pair))) == 1] == []


def test_a_mixed_ledger_falls_into_its_faults():
    found = {frozenset(TEXTS[member] for member in each) for each in group(notes_of(TEXTS))}
    assert found == set(map(frozenset, FAULTS))


def test_a_ledger_that_is_nearly_all_one_problem_does_not_scatter():
    doing = ["editing", "renaming", "merging", "formatting", "packing", "signing", "linting", "seeding"]
    things = ["changelog", "fixtures", "manifest", "schema", "readme", "lockfile", "snapshots", "icons"]
    texts = [f"While {a} the {b}, the python executable was unavailable." for a in doing for b in things]
    assert partition(notes_of([*texts, PORT[0], DISK[0]])) == [list(range(64)), [64], [65]]


def test_texts_that_differ_only_in_details_join_whatever_their_remedies():
    notes = [Note("ENOSPC at /tmp/a", "Pruned old images."), Note("ENOSPC at /var/b", hint="Buy a disk")]
    assert group(notes) == [[0, 1]]


def test_the_same_remedy_does_not_join_different_faults():
    remedy = {
        "workaround": "Restarted the container from a clean snapshot.",
        "hint": "Add a preflight recipe",
    }
    assert partition([Note(PORT[0], **remedy), Note(DISK[0], **remedy)]) == [[0], [1]]


def test_long_notes_on_different_subjects_join_by_their_remedy():
    stories = (
        "Renaming the invoice exporter meant rerunning `verify-ledger-totals`, which walks every fixture "
        "currency, rebuilds the rounding tables and prints nothing for eleven minutes while the reviewer, "
        "who had asked for a small change, waited for the whole gate",
        "After moving two icons in the onboarding carousel, `audit-locale-bundles` downloaded each "
        "translation "
        "catalogue, diffed plural forms against the glossary and held the branch through lunch, although "
        "the designer only wanted one screenshot from the whole gate",
    )
    remedy = "Ran only the affected package with --filter, and left the slow full gate to CI"
    assert partition([Note(story) for story in stories]) == [[0], [1]]
    assert partition([Note(story, remedy, "Cache the slow gate per package") for story in stories]) == [
        [0, 1]
    ]


def test_the_most_typical_note_leads_and_terms_are_as_written():
    texts = ["Migrations deadlock on staging", "Migrations deadlock", "Nightly migrations deadlock Postgres"]
    assert group(notes_of(texts)) == [[1, 0, 2]]
    assert shared_terms(texts) == ("Migrations", "deadlock")


def test_the_same_key_joins_and_attracts_each_of_its_wordings():
    notes = [*notes_of([PORT[0], DISK[0]], "ops"), *notes_of([PORT[1], DISK[1], PYTHON[0]])]
    assert partition(notes) == [[0, 1, 2, 3], [4]]


def test_an_unkeyed_note_does_not_bridge_two_keys():
    notes = [Note(PORT[0], key="a"), Note(PORT[1], key="b"), Note(PORT[1])]
    assert partition(notes) == [[0], [1, 2]]


def test_an_unkeyed_note_joins_the_nearer_of_two_close_keys():
    read, write = "The cache volume denies read permission", "The cache volume denies write permission"
    assert partition([Note(read, key="a"), Note(write, key="b"), Note(write), Note(read)]) == [[0, 3], [1, 2]]


def test_chance_words_do_not_scatter_a_problem_in_a_large_ledger():
    random = Random(0)
    chance = ("".join(random.choices("ghijklmnop", k=9)) for _ in range(4000))
    texts = [f"python executable missing from image {next(chance)} {next(chance)}" for _ in range(2000)]
    assert len(group(notes_of(texts))) == 1


@given(NOTES)
def test_every_note_is_in_one_group_and_every_key_has_a_group_of_its_own(notes):
    groups = group(notes)
    assert sorted(member for found in groups for member in found) == list(range(len(notes)))
    keys = [{notes[member].key for member in found} - {""} for found in groups]
    assert sorted(list(found) for found in keys if found) == sorted([key] for key in set().union(*keys))


@given(NOTES)
def test_unkeyed_notes_with_one_cause_are_in_one_group(notes):
    for cause in "xy":
        homes = [it for it in group(notes) if any(notes[n].cause == cause and not notes[n].key for n in it)]
        assert len(homes) <= 1


def test_the_same_cause_joins_any_wording_but_never_two_keys():
    notes = [Note(PORT[0], cause="x"), Note(DISK[0], cause="x"), Note(PYTHON[0])]
    assert partition(notes) == [[0, 1], [2]]
    keyed = [Note(PORT[0], key="a", cause="x"), Note(PORT[0], key="b", cause="x"), Note(DISK[0], key="b")]
    assert partition([*keyed, Note(DISK[0], key="a", cause="x"), Note(DISK[1], cause="x")]) == [
        [0, 3, 4],
        [1, 2],
    ]


def test_two_known_causes_stay_apart_however_alike_their_notes_are():
    notes = [Note(f"{tool} is not installed in the dev container", cause=tool) for tool in ("jq", "ripgrep")]
    assert partition(notes) == [[0, 1]]
    assert partition([note._replace(standing=True) for note in notes]) == [[0], [1]]


@pytest.mark.parametrize(
    ("wording", "one", "other", "apart"),
    [
        ("Request to the billing API failed with status code {}", 401, 504, True),
        ("The billing API returns {} for the invoice export", 403, 500, True),
        ("The billing API gave a {} error on export", 404, 429, True),
        ("The container build died with exit code {}", 137, 127, True),
        ("The compiler rejects the invoice model with TS{}", 2345, 2307, True),
        ("The invoice query returns {} rows and is slow", 500, 420, False),
        ("The invoice parser crashes at line {}", 401, 504, False),
    ],
)
def test_only_numbers_that_name_a_fault_tell_two_notes_apart(wording, one, other, apart):
    notes = notes_of(wording.format(number) for number in (one, other, one))
    assert partition(notes) == ([[0, 2], [1]] if apart else [[0, 1, 2]])


@given(NOTES, st.randoms())
def test_the_order_of_the_notes_changes_nothing(notes, random):
    def outcome(notes):
        return [[notes[member] for member in found] for found in group(notes)]

    assert outcome(random.sample(notes, len(notes))) == outcome(notes)


def test_the_hash_seed_changes_nothing():
    code = f"from retro_ledger.matching.grouping import *; print(ascii(group([*map(Note, {TEXTS!a})])))"
    outputs = {
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1


def test_extreme_ledgers_are_grouped():
    random = Random(0)
    distinct = [" ".join("".join(random.choices("ghijklmnop", k=9)) for _ in range(5)) for _ in range(500)]
    assert group([]) == []
    assert len(group(notes_of(distinct))) == 500
    assert len(group(notes_of([PORT[0]] * 2000))) == 1
    assert partition(notes_of(["a/" * 500_000, "404", "404", "???"])) == [[0], [1, 2], [3]]


def test_progress_only_moves_forward_and_reaches_the_end():
    heard = []
    group(notes_of(TEXTS * 30), lambda done, steps: heard.append(done / steps))
    assert heard == sorted(heard)
    assert 0 < heard[0] < heard[-1] == 1
