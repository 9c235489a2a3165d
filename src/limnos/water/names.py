"""When two names are one site's, and how names are put in order."""

import re
import unicodedata


def site_key(name: str) -> str:
    """The same for names that differ only in case, width, spacing or a final full stop."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")


def natural_order(name: str) -> tuple[list[tuple[str, int]], str]:
    """A key for sorting that ignores case and puts "Pond 3" before "Pond 12"."""
    parts = re.findall(r"(\D*)(\d*)", unicodedata.normalize("NFKC", name).casefold())
    return [(text.strip(), int(digits or -1)) for text, digits in parts], name
