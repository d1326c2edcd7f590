"""safetensors files and folders, built from the description of their bytes."""

import json

import ml_dtypes  # noqa: F401
import numpy as np

CODES = {
    "bool": "BOOL",
    **{f"{kind}{bits}": f"{kind[0].upper()}{bits}" for kind in ("int", "uint") for bits in (8, 16)},
    **{
        f"{kind}{n}": f"{kind[0].upper()}{n}" for kind in ("int", "uint", "float") for n in (32, 64)
    },
    "float16": "F16",
    "bfloat16": "BF16",
    "complex64": "C64",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e4m3fnuz": "F8_E4M3FNUZ",
    "float8_e5m2": "F8_E5M2",
    "float8_e5m2fnuz": "F8_E5M2FNUZ",
    "float8_e8m0fnu": "F8_E8M0",
}
INDEX = "model.safetensors.index.json"


def raw(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def described(dtype="U8", shape=(4,), offsets=(0, 4)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def encoded(arrays, metadata=None):
    header, data = {} if metadata is None else {"__metadata__": metadata}, b""
    for name, x in arrays.items():
        header[name] = described(CODES[x.dtype.name], x.shape, (len(data), len(data) + x.nbytes))
        data += np.asarray(x).tobytes()
    return raw(header, data)


def header_of(path):
    content = path.read_bytes()
    return json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])


def write_folder(folder, shards):
    folder.mkdir()
    for name, arrays in shards.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(encoded(arrays, {"format": "pt"}))
    places = {name: shard for shard, arrays in shards.items() for name in arrays}
    index = {"metadata": {"total_size": 1, "note": "kept"}, "weight_map": places}
    (folder / INDEX).write_text(json.dumps(index))
    (folder / "config.json").write_text("{}")
    return folder
