import pytest
from hypothesis import given, strategies as st

from retro_ledger.matching.likeness import similarity
from retro_ledger.matching.terms import spellings, terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cannot open /tmp/a1/out.log for writing", "cannot open ~/build/report.txt for writing"),
        ("mypy rejects src/app/models.py:12", "mypy rejects lib/views.py:340"),
        ("mypy rejects (src/billing) again", "mypy rejects (./tools) again"),
        (r"cannot lock C:\Users\ann\db.sqlite", r"cannot lock D:\data\other.db"),
        ("cannot open /home/józef/plik.txt today", "cannot open /home/иван/файл.txt today"),
        ("rebase stopped at 3fa9c1d", "rebase stopped at deadbeefcafe"),
        ("job 453ac411-970e-479e-8f08-16d6781a037f hung", "job abcdabcd-aaaa-bbbb-cccc-16d6781a0000 hung"),
        ("port 3000 is busy for 30s on v1.2.3", "port 8080 is busy for 5s on v10.0"),
        ("pytest --lf --no-cov crashes", "pytest --no-cov --lf crashes"),
        ("tar -xzf crashes", "tar -zxf crashes"),
        ("无法打开/tmp/a/b.log文件", "无法打开/var/c.txt文件"),
    ],
)
def test_paths_hashes_numbers_and_flag_order_leave_no_trace(one, other):
    assert terms(one) == terms(other) != {}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Migrations locked", "migration locking"),
        ("jq is not installed", "jq was unavailable"),
        ("café menü", "cafe menu"),
        ("ｄｏｃｋｅｒ", "docker"),
        ("базы данных", "база данные"),
        ("연결이 만료되었습니다", "연결 만료"),
    ],
)
def test_forms_of_a_word_are_one_term(one, other):
    assert terms(one) == terms(other) != {}


def test_a_version_in_a_name_is_part_of_the_name():
    assert list(terms("python3 python sha256")) == ["python3", "python", "sha256"]


def test_the_cause_outweighs_the_circumstances_and_the_aftermath():
    weights = terms("Deploy stopped because redis crashed, so I paged ops.")
    assert (weights["deploy"], weights["redi"], weights["page"]) == (1.0, 1.5, 0.6)


def test_stock_words_count_for_little_and_a_quoted_name_for_no_more_than_a_word():
    assert terms("the `gradle` daemon failed") == {"gradl": 1.0, "daemon": 1.0, "fail": 0.35}


def test_a_compound_matches_itself_however_it_is_joined():
    assert terms("type-check").keys() & terms("typecheck").keys() == {"typecheck"}


def test_spellings_give_words_as_they_were_written():
    assert spellings("Migrations are unavailable") == {"migrat": "Migrations", "miss": "unavailable"}


def test_similarity_runs_from_unrelated_to_reworded():
    assert similarity("The disk is full", "A certificate expired") == 0
    assert similarity("port 3000 is busy", "Port 80 was busy.") == 1
    assert 0.4 < similarity("Docker ran out of disk space", "No disk space left for the docker image") < 1


@given(st.text(), st.text())
def test_similarity_is_symmetric_and_bounded_for_any_text(one, other):
    assert 0 <= similarity(one, other) <= 1
    assert similarity(one, other) == pytest.approx(similarity(other, one))
    assert similarity(one, one) == 1
