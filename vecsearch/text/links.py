"""Links, and which of them are shortened. Each share of a post gets a new short link."""

import re

LINK = re.compile(
    r"[HhWwPp](?<![A-Za-z0-9].)(?ai:(?<=h)ttps?://|(?<=w)ww\.|(?<=p)ic\.twitter\.com/)[A-Za-z0-9][!-~]*"
)

_TRACKING = re.compile(r"[?&](?:utm_\w+|fbclid|gclid)=[^&#]*")

# Services that do nothing but shorten, and the hosts of a post's own pictures.
_SHORTENERS = r"""
    t\.co | t\.cn | bit\.ly | j\.mp | ow\.ly | buff\.ly | dlvr\.it | ift\.tt | goo\.gl | is\.gd
    | tinyurl\.com | tiny\.cc | wp\.me | fb\.me | lnkd\.in | trib\.al | rb\.gy | cutt\.ly
    | gu\.com | pic\.twitter\.com | pbs\.twimg\.com
"""
_SHORT = re.compile(
    rf"""(?i:https?://)?(?:
        (?i:{_SHORTENERS})/
        # A publisher's own: a short host, and one random code as the whole path.
        | (?: (?:[a-z]+\.)?[a-z]{{1,8}}\.[a-z]{{2}} | (?:on|at)[.-][a-z]+\.com )/
          (?=\w*[a-z]|\d[A-Z])(?=\w+[A-Z]|[A-Z]\w*\d)\w{{5,10}}\W*$
    )""",
    re.VERBOSE | re.ASCII,
)


def is_shortened(link: str) -> bool:
    return _SHORT.match(link) is not None


def address(link: str) -> str:
    """Without the punctuation after it, or tracking. Only the host ignores case."""
    host, slash, path = link.rstrip(".,;:!?)]\"'").split("://")[-1].partition("/")
    path = _TRACKING.sub("", path)
    return (host.lower() + slash + path).rstrip("/")
