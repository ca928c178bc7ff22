"""Tells which files should not be sent to a model unasked."""

import re
from fnmatch import translate

_FOLDERS = frozenset({".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".secrets", ".password-store"})
_NAMES = """
    .env .env.* .env-* .env_* *.env .envrc .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .s3cfg
    .git-credentials .dockercfg .vault-token .*_history kubeconfig *.kubeconfig auth.json token.json
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx
    *.tfvars *.tfvars.json *.tfstate *.tfstate.* *.secret *.secrets client_secret*.json service[-_]account*.json
"""
# By the whole name, since secrets.py and credentials.md are about secrets and hold none.
_STORES = (
    r"(?:.*[._-])?(?:credentials?|secrets?|passwords?|api[_-]?keys?)(?:\.(?:json|ya?ml|toml|ini|cfg|txt|csv|xml))?\Z"
)
_SECRET_NAME = re.compile("|".join([*map(translate, _NAMES.split()), _STORES]))
_TEMPLATES = (".example", ".sample", ".template", ".dist", ".pub")

# A header alone is code that handles keys; a key has a body, perhaps within a quoted string.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?s:.{0,200}?)[A-Za-z0-9+/]{40}"
    r"|PuTTY-User-Key-File-\d: \S+\s+Encryption:|AGE-SECRET-KEY-1[A-Z0-9]{50}"
)
_TOKEN = re.compile(
    r"sk-or-v1-[0-9a-f]{64}|sk-(?:ant|proj)-[\w-]{60}|sk_live_\w{24}|gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{60}"
    r"|xox[bp]-\d{8,}-[\w-]{20}|AKIA(?![A-Z0-9]{9}EXAMPLE)[A-Z2-7]{16}\b|tvly-(?:dev-|prod-)?[A-Za-z0-9]{32}"
)


def is_secret_name(name: str, *, is_folder: bool = False) -> bool:
    name = name.lower()
    if is_folder:
        return name in _FOLDERS
    return not name.endswith(_TEMPLATES) and bool(_SECRET_NAME.match(name))


def holds_secret(text: str) -> bool:
    """Whether there is a private key in the text, or an access token of a well-known form."""
    return bool(_PRIVATE_KEY.search(text) or _TOKEN.search(text))
