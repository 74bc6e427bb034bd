"""What the tests of the prose read from results/, and how they compare it with a page."""

import functools
import math
import re
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]
WORDS = "no one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
WORDS += ["thirteen", "fourteen", "fifteen", "sixteen"]


@functools.cache
def _read(name):
    return pd.read_csv(ROOT / f"results/{name}.csv", low_memory=False)


def table(name, query=None):
    return _read(name).query(query) if query else _read(name)


def claims(experiment, pattern, file="claims"):
    """Those whose text matches."""
    rows = table(f"{experiment}/{file}")
    return rows[rows["claim"].str.contains(pattern)]


def measured(experiment, pattern, file="claims"):
    return claims(experiment, pattern, file)["measured"].iloc[0]


def up(value, decimals):
    """For a bound, which rounding must not make false."""
    return math.ceil(value * 10**decimals) / 10**decimals


def span(values, form):
    return f"{values.min():{form}} to {values.max():{form}}"


def check(page, phrases, constants=()):
    """The page has each phrase, and no other decimal, percentage or multiple but `constants`."""
    text = re.sub(r"```.*?```|\]\(.*?\)|<img.*?>", "", (ROOT / page).read_text(), flags=re.DOTALL)
    text = " ".join(text.replace("−", "-").split())
    phrases = list(phrases)
    assert not (absent := [phrase for phrase in phrases if phrase not in text]), absent
    for phrase in sorted([*phrases, *constants], key=len, reverse=True):
        text = text.replace(phrase, "")
    text = re.sub(r"[Ss]ections? \d\.\d( (to|and) \d\.\d)?|(doi|arXiv):\S+", "", text)
    assert not (left := re.findall(r".{0,25}(?:\d\.\d|\d%|\d times).{0,15}", text)), left
