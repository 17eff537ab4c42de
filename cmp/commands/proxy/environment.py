"""Reads the variables that the proxy shares with the repo server. As there, a bad value means the default."""

import os
import re


def switch(name: str, *, default: bool) -> bool:
    return {"true": True, "false": False}.get(os.environ.get(name, "").lower(), default)


def number(name: str, *, default: int, most: int) -> int:
    text = os.environ.get(name, "")
    return min(int(text), most) if re.fullmatch(r"\+?0*[1-9][0-9]{0,9}", text) else default
