import pytest

from crossfire.edits.losses import FileVersions, losses


def lost(path, old, new):
    return " ".join(losses({path: FileVersions(old, new, (old, new))}).get(path, []))


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("a.toml", "[server]\n{} = {}\nport = 80\n"),
        ("a.json", '{{"{}": {}, "port": 80}}'),
        ("a.yaml", "server:\n  {}: {}\n  port: 80\n"),
        ("a.js", "const {} = {};\nconst port = 80;\n"),
    ],
)
def test_a_common_value_under_an_unrelated_name_is_no_rename(path, form):
    assert "tls" in lost(path, form.format("tls", "true"), form.format("gzip", "true"))
    assert lost(path, form.format("tls", "true"), form.format("use_tls", "true")) == ""
    assert lost(path, form.format("tls", '"/etc/cert.pem"'), form.format("key", '"/etc/cert.pem"')) == ""


def test_an_entry_of_a_list_gives_way_only_to_a_similar_one():
    assert "README.md" in lost("a.json", '["dist", "README.md"]', '["dist", "types"]')
    assert lost("a.json", '["httpx>=0.27", 3]', '["httpx>=0.28,<1", 4]') == ""


@pytest.mark.parametrize("path", ["version.txt", ".nvmrc"])
def test_a_file_of_one_value_may_get_another(path):
    assert lost(path, "1.2.3\n", "lts/jod\n") == ""
    assert lost(path, "1.2.3\n", "\n")
