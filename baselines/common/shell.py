"""Commands that we print for the user to run."""

import os
import re
import shlex
import subprocess


def command_line(*words: object) -> str:
    """Words as the user would type them. Double quotes mean the same to sh, cmd.exe and PowerShell."""
    return " ".join(_quoted(str(word)) for word in words)


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w./:=+-]+", word):
        return word
    if not re.search(r'["$`!\\]', word):
        return f'"{word}"'
    if os.name != "nt":
        return shlex.quote(word)
    return subprocess.list2cmdline([word]) if '"' in word or word.endswith("\\") else f'"{word}"'
