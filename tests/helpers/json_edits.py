"""For the fuzzers: edits of a JSON document, because few changes to its text leave it JSON."""

import contextlib
import json


def edited(data, values):
    """The first byte counts the edits that follow, three bytes each, and the rest is the text.

    An edit replaces one value of the parsed document by one of ``values``.
    """
    end = 1 + 3 * (data[0] % 4 if data else 0)
    edits, text = data[1:end], data[end:]
    with contextlib.suppress(ValueError, RecursionError):
        if edits and text:
            root = [json.loads(text)]
            for high, low, choice in zip(edits[::3], edits[1::3], edits[2::3], strict=True):
                places = list(_places(root))
                container, key = places[(256 * high + low) % len(places)]
                container[key] = json.loads(json.dumps(values[choice % len(values)]))
            return json.dumps(root[0]).encode()
    return text


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
