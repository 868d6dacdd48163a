import re

import pytest

from retro_ledger.redact import scrub

MASKED = r"""
/home/ann/shop/a.py => ~/shop/a.py
cd /home/ann.lee. => cd ~.
(/Users/ann), and more => (~), and more
file:///Users/ann/a.js => file://~/a.js
/var/home/ann/a /export/home/ann /System/Volumes/Data/Users/ann/a => ~/a ~ ~/a
/Volumes/Work/Users/ann/a => ~/a
/mnt/c/Users/Ann Smith/a and /c/Users/Ann\ Smith/a => ~/a and ~/a
C:\Users\Ann Smith\shop => ~\shop
in 'C:\Users\Ann Smith' it fails => in '~' it fails
C:\Users\ann smith\shop => ~\shop
C:\Users\ann is read-only => ~ is read-only
C:\\Users\\Seán O'Brien\\shop => ~\\shop
c:/users/Ann de Vries/shop => ~/shop
file:///c%3A/Users/Ann%20Smith/a => file://~/a
?path=%2FUsers%2Fann%2Fshop => ?path=~%2Fshop
"\/home\/ann\/shop" => "~\/shop"
\\wsl.localhost\Ubuntu\home\ann\shop => ~\shop
cd: C:UsersannDocumentsshop: No such file => cd: ~: No such file
cc -I/home/ann/include a.c => cc -I~/include a.c
curl -F a=@/Users/ann/a => curl -F a=@~/a
PATH=/usr/bin:/home/ann/bin => PATH=/usr/bin:~/bin
failed\n/home/ann/a => failed\n~/a
../../../Users/ann/a => ~/a
GET /@fs/Users/ann/a.ts 404 => GET ~/a.ts 404
GET /home/ann/shop/a.ts 404 => GET ~/shop/a.ts 404
GET /a failed in /home/ann/shop => GET /a failed in ~/shop
no file `-Users-ann-lee-shop/memory/a.md` => no file `*/memory/a.md`
ls ~/.claude/projects/-home-ann-shop => ls ~/.claude/projects/*
sessions/--home-ann-shop--/a.jsonl => sessions/*/a.jsonl
projects\C--Users-ann-shop\a => projects\*\a
.cursor/projects/Users-ann-shop/a => .cursor/projects/*/a
/tmp/pytest-of-ann/pytest-3 => /tmp/pytest-of-*/pytest-3
Author: Ann <ann.lee+ci@mail.example.co.uk>. => Author: Ann <[EMAIL]>.
user.email=12345@163.com => user.email=[EMAIL]
ann@corp.example: Permission denied => [EMAIL]: Permission denied
?to=ann%40corp.example&a=1 => ?to=[EMAIL]&a=1
ssh root@203.0.113.7 => ssh root@[IP]
dial tcp 3.14.15.92:443: timeout => dial tcp [IP]:443: timeout
ping 8.8.8.8. => ping [IP].
blocked: 52.14.7.201 => blocked: [IP]
http://[2001:db8::8a2e:7334]:80/ => http://[[IP]]:80/
from 2a03:2880:f12f:83:face:b00c:0:25de => from [IP]
"""
KEPT = r"""
src/pages/home/index.tsx and app/(main)/home/hero and '@/home/hero' and ../home/hero
src/home-page-hero/index.tsx and tool --home-dir x
GET /home/dashboard returns 404. Fix: open /home/settings first
POST /home/widgets/42
The route `/home/widgets` is gone
/home/widgets returns 404
/home/widgets?tab=2
<a href="/home/widgets">
https://shop.example/home/widgets and localhost:3000/home/widgets
/Users/42 and /Users/{id} and /home/$USER and src/Users/List.php
/home/linuxbrew/.linuxbrew/bin and /Users/Shared/a
git@github.com:a/b.git and ssh -T git@github.com and org-1@github.com:a/b.git
ssh://deploy@box.example/a
pkg@1.2.3 and @scope/pkg@1.2.3-beta.rc and react@18.x and actions/checkout@v4.x and icon@2x.png
getty@tty1.service and aes256-gcm@openssh.com and a@b.T
127.0.0.1:80 0.0.0.0 10.1.2.3 172.17.0.1 192.168.1.4 169.254.1.1 255.255.255.0 ::1 fe80::1
rails (7.0.4.3) and opencv==4.8.0.76 and Version=40.1.2.3 and Chrome/120.0.6.71 and pkg@1.2.3.4 and a-52.1.2.3
1.3.6.1.4.1 and 300.1.2.3 and std::vec::Vec and 2026:10:11:12:13
"""


@pytest.mark.parametrize("line", MASKED.strip().splitlines())
def test_a_name_or_an_address_goes_and_its_context_stays(line):
    text, left = line.split(" => ")
    assert (scrub(text), scrub(left)) == (left, left)


@pytest.mark.parametrize("text", KEPT.strip().splitlines())
def test_a_look_alike_stays(text):
    assert scrub(text) == text


def test_ones_own_home_goes_wherever_it_is(monkeypatch):
    monkeypatch.setenv("HOME", "/u/ann")
    assert (
        scrub("GET /u/ann/a, /u/anna/a and projects/-u-ann-shop/a") == "GET ~/a, /u/anna/a and projects/*/a"
    )


def test_no_field_of_a_note_names_a_person(project):
    said = r"C:\Users\Ann Smith\a, /var/home/annsmith/a, annsmith@corp.example or 203.0.113.7"
    flags = ("--workaround", "--suggested-encoding", "--command", "--error")
    project.run("observe", f"It fails for {said}", *(word for flag in flags for word in (flag, said)))
    project.run("drain", "--action", "all")
    stored = b"".join(project.files().values()).decode()
    assert "~\\a, ~/a, [EMAIL] or [IP]" in stored.replace("\\\\", "\\")
    assert not re.search(r"(?i)smith|203\.0", stored)


def test_a_failure_that_was_stored_masked_still_gets_its_hint(project):
    error = "error: user {} may not deploy from {} to 203.0.113.7"
    stored = error.format("ann@corp.example", "/home/ann/shop")
    project.run(
        "observe", "Deploys fail", "--command", "./deploy", "--error", stored, "--workaround", "Log in"
    )
    project.run("drain", "--action", "all")
    (hint,) = project.ledger.recall(error.format("bob@corp.example", "/Users/bob/shop"), command="./deploy")
    assert hint.remedy == "Log in"
