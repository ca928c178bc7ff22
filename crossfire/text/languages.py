"""The language of a file, by its name."""

_LANGUAGES = """
    py python python3 py3|js javascript node mjs cjs|ts typescript|jsx|tsx|json|toml|yaml yml|md markdown|txt text
    |sh bash shell zsh|rs rust|go golang|rb ruby|java|kt kotlin|swift|c h|cpp c++ cc hpp|cs csharp|php|lua|pl perl
    |sql|html|css|xml|csv|ini cfg|tex latex|rst|hs haskell|scala|jl julia|zig|dart|ps1 powershell
"""
LANGUAGE_OF = {name: group.split()[0] for group in _LANGUAGES.split("|") for name in group.split()}


def language_of(path: str) -> str:
    return LANGUAGE_OF.get(path.rpartition(".")[2].lower(), "") if "." in path else ""
