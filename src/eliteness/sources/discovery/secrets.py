"""Private keys and files of passwords, which are read only when they are named."""

import re

from eliteness.sources.errors import SecretError

REASON = "it may hold secrets, so it is read only if you name it"
_STAGES = "local|dev|development|test|testing|stage|staging|prod|production|secrets?|example|sample"
SECRET_NAME = re.compile(
    rf"""(?: id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)? | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore)
    | .*\.env(?:[._-](?:{_STAGES}))* | \.env[._-].* | env\.(?:{_STAGES}) | \.envrc | \.flaskenv | \.dev\.vars
    | [._]netrc | \.pgpass | \.npmrc | \.pypirc | \.git-credentials | \.htpasswd | \.ssh | \.gnupg | \.aws | \.kube
    ) (?:\.(?:bak|backup|old|orig|save|gz)|~)*""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
# A larger file is a text that quotes a key, such as a collection of posts.
MAX_KEY_FILE_BYTES = 2**16
# The header alone is only a mention. A key has a line of base64 after it.
_PRIVATE_KEY = re.compile(
    rb"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY.{0,300}?[A-Za-z0-9+/]{40}|\APuTTY-User-Key-File-|AGE-SECRET-KEY-1[A-Z0-9]{58}",
    re.DOTALL,
)


def holds_private_key(content: bytes) -> bool:
    """Return whether the content of a small file includes a private key."""
    may_hold_key = len(content) <= MAX_KEY_FILE_BYTES and (b"KEY" in content or content.startswith(b"PuTTY"))
    return may_hold_key and bool(_PRIVATE_KEY.search(content))


def refuse_private_key(path: str, content: bytes) -> None:
    if holds_private_key(content):
        raise SecretError(path, REASON)
