import pytest

from retro_ledger import FormatError, settings

#: Lines 1 to 6 hold text that only looks like a table and a key.
PREAMBLE = '# [hooks] {\n[commands]\ntask = """\n[hooks]\nmode = 1 # ]\n"""\n'


@pytest.mark.parametrize(
    ("typed", "line", "reason"),
    [
        ("[hooks]\nmdoe = 'off'", 8, "unknown setting hooks.mdoe; did you mean mode?"),
        ("\n[hook]\nmode = 'off'", 8, "unknown setting hook; did you mean hooks?"),
        ("[verify]\ntimeout = 3", 8, "unknown setting verify.timeout; did you mean timeout_seconds?"),
        ("mode = 'off'", 7, "unknown setting commands.mode; it belongs under [hooks]"),
        ("[[later.things]]\nsize = [\n1]", 7, "unknown setting later"),
        ("[prices]\n'a.b' = {input = 1, output = 2, tax = 3}", 8, "unknown setting prices.a.b.tax"),
    ],
)
def test_an_unknown_key_is_named_at_its_line_and_the_rest_is_used(project, typed, line, reason):
    project.write(settings.PATH, f"{PREAMBLE}{typed}\n[scan]\npacket_tokens = 9\n")
    assert [(it.line, it.reason) for it in settings.read(project.root).unknown_keys] == [(line, reason)]
    assert settings.load(project.root).scan.packet_tokens == 9
    assert [it.reason for it in project.ledger.check().errors] == [reason]


@pytest.mark.parametrize(
    ("typed", "line", "reason"),
    [
        ("[hooks]\n\nmode = 'loud'", 9, 'hooks.mode must be one of "off", "nudge", "dispatch"'),
        ("[hooks]\nworkarounds = 11", 8, "must be a whole number, at least 0 and at most 10"),
        ("[hooks]\nsave_findings = 'yes'", 8, "must be true or false"),
        ("[skills]\nsources = [\n  'a',\n  1,\n]", 8, "must be a list, each item text in quotes"),
        ("[lessons]\nref = 1", 8, "lessons.ref must be text in quotes"),
        ("[prices.big]\ninput = 1", 7, "prices.big needs output"),
        ("[prices.big]\ninput = 1\noutput = '$2'", 9, "prices.big.output must be a number, at least 0"),
        ("[[hooks]]\nmode = 'off'", 7, "hooks must be a table"),
        ("[hooks]\nmode = off", 8, "text needs quotes"),
        ("[hooks]\nmode = “off”", 8, "a curly quote"),
        ("[hooks]\nmode = ['off',", 8, "bad TOML"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_bad_value_is_an_error_at_its_line(project, typed, line, reason, line_end):
    project.write(settings.PATH, "\ufeff" + f"{PREAMBLE}{typed}\n".replace("\n", line_end))
    with pytest.raises(FormatError) as refusal:
        settings.load(project.root)
    assert refusal.value.line == line
    assert reason in refusal.value.reason


def test_a_reader_of_one_table_is_stopped_only_by_an_error_that_may_be_in_it(project):
    project.write(settings.PATH, "[lessons]\nref = 'main'\n[hooks]\nmode = 'loud'\nworkarounds = 2\n")
    assert settings.load(project.root, table="lessons").lessons.ref == "main"
    assert settings.read(project.root).settings.hooks == settings.Hooks(workarounds=2)
    project.write(settings.PATH, "[lessons]\nref = 'main'\n[hooks\n")
    with pytest.raises(FormatError):
        settings.load(project.root, table="lessons")
