"""Files that ND4J itself wrote, where they are at hand."""

import hashlib
import io
import json

import pytest

import ndcore as nd


@pytest.fixture
def folder(reference_data):
    return reference_data / "files"


def described(array):
    return {
        "dtype": array.dtype.name,
        "shape": list(array.shape),
        "order": nd.asarray(array).order,
        "first": array.ravel()[:4].tolist(),
        "sha256": hashlib.sha256(array.astype(array.dtype.newbyteorder("<")).tobytes()).hexdigest(),
    }


def test_every_file_gives_the_values_of_the_manifest(folder):
    manifest = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
    assert manifest
    for record in manifest:
        arrays = nd.load_all(folder / record["file"])
        found = {name: described(array) for name, array in arrays.items()}
        assert found == record["arrays"], record["file"]


def test_files_of_the_current_format_are_saved_byte_for_byte(folder):
    paths = [path for path in folder.glob("*.bin") if path.read_bytes()[2:7] == b"MIXED"]
    assert paths
    for path in paths:
        file = io.BytesIO()
        nd.save(file, nd.load(path))
        assert file.getvalue() == path.read_bytes(), path.name


def test_the_oldest_layout_and_a_samediff_graph(reference_data):
    folder = reference_data / "other"
    for record in json.loads((folder / "manifest.json").read_text(encoding="utf-8")):
        if "refused" in record:
            with pytest.raises(nd.FileFormatError, match=record["refused"]):
                nd.load(folder / record["file"])
            continue
        found = described(nd.load(folder / record["file"]))
        assert all(found[key] == record[key] for key in ("dtype", "shape", "first"))
