"""What ndcore writes is no more readable than its source, and links lead to no leak or loss."""

import errno
import os
import stat
import struct
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors_writer import INDEX, encoded, write_folder

import ndcore as nd

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links"),
]

W = np.float32([[1, 2], [3, 4]])
ACL = "system.posix_acl_access"


@pytest.fixture(autouse=True)
def _a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    write_folder(Path("in"), {"a.safetensors": {"a": W}, "sub/b.safetensors": {"b": W}})
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def refuse(*_):
    raise PermissionError(errno.EPERM, "Operation not permitted")


def give_acl(path, name=ACL):
    """User 1234 may read, and the file's group may not, though its mode shows 0640."""
    nobody = 2**32 - 1
    entries = [(1, 6, nobody), (2, 4, 1234), (4, 0, nobody), (16, 4, nobody), (32, 0, nobody)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, name, acl)
    except (AttributeError, OSError):
        pytest.skip("needs a file system with ACLs")
    return acl


def give_another_group(path):
    try:
        os.chown(path, -1, os.getegid() + 1)
    except OSError:
        pytest.skip("needs the right to give a file to another group")


class TestModes:
    def test_each_file_and_folder_of_a_result(self):
        modes = {
            "a.safetensors": 0o600,
            "config.json": 0o640,
            INDEX: 0o600,
            "sub": 0o700,
            "": 0o750,
        }
        for name, bits in modes.items():
            Path("in", name).chmod(bits)
        nd.convert_file("in", "out", dtype="float16")
        assert {name: mode(Path("out", name)) for name in modes} == modes
        assert mode("out/sub/b.safetensors") == 0o644

    @pytest.mark.parametrize("source", ["in", "in/a.safetensors"])
    def test_one_new_file(self, source):
        os.chmod("in/a.safetensors", 0o400)
        nd.convert_file(source, "out.npz")
        assert mode("out.npz") == 0o600

    def test_the_tensors_of_an_open_checkpoint(self):
        os.chmod("in/a.safetensors", 0o600)
        with nd.open_checkpoint("in") as model:
            nd.save("out.safetensors", model)
            nd.save("out", model, max_shard_size=99)
        assert mode("out.safetensors") == mode("out/model.safetensors") == 0o600

    @pytest.mark.parametrize("restrict", [give_acl, give_another_group])
    def test_our_group_does_not_take_the_place_of_other_readers(self, restrict):
        os.chmod("in/a.safetensors", 0o640)
        restrict("in/a.safetensors")
        nd.convert_file("in/a.safetensors", "out.npy")
        assert mode("out.npy") == 0o600


class TestReplacing:
    @pytest.fixture(autouse=True)
    def _an_old_file(self, _a_folder):
        nd.save("x.npy", -W)
        os.chmod("x.npy", 0o640)

    def test_its_acl_is_kept(self):
        acl = give_acl("x.npy")
        nd.save("x.npy", W)
        assert os.getxattr("x.npy", ACL) == acl

    def test_it_gains_none_from_its_folder(self):
        give_acl(".", "system.posix_acl_default")
        nd.save("x.npy", W)
        assert (os.listxattr("x.npy").count(ACL), mode("x.npy")) == (0, 0o640)

    def test_a_group_that_cannot_be_kept_is_not_replaced_by_ours(self, monkeypatch):
        give_another_group("x.npy")
        monkeypatch.setattr(os, "chown", refuse)
        nd.save("x.npy", W)
        assert mode("x.npy") == 0o600

    def test_a_file_system_that_refuses_chmod(self, monkeypatch):
        monkeypatch.setattr(os, "chmod", refuse)
        nd.save("x.npy", W)
        nd.convert_file("in", "out")
        assert_array_equal(nd.load("x.npy"), W)
        assert list(nd.load_all("out")) == ["a", "b"]


class TestLinks:
    def test_one_that_leads_out_of_the_folder_stays_a_link(self):
        Path("home").mkdir()
        Path("home/key").write_text("secret")
        Path("in/.git").mkdir()
        Path("in/.git/config").write_text("secret")
        links = {"README.md": "../home/key", "docs": "../home", "up": "..", "gone": "../absent"}
        for name, target in {**links, "chain": "README.md", "token": ".git/config"}.items():
            os.symlink(target, f"in/{name}")
        Path("deep").mkdir()
        for result in ("out", "deep/out"):
            nd.convert_file("in", result, dtype="float16")
            for name in [*links, "chain", "token"]:
                assert Path(result, name).is_symlink()
                assert Path(result, name).resolve() == Path("in", name).resolve()
        assert {name: os.readlink(f"out/{name}") for name in links} == links

    def test_a_linked_folder_does_not_pass_for_a_hubs_blobs(self):
        Path("home").mkdir()
        Path("home/key").write_text("secret")
        os.renames("in", "download/snapshots/main")
        os.symlink("../home", "download/blobs")
        os.symlink("../../blobs/key", "download/snapshots/main/README.md")
        nd.convert_file("download/snapshots/main", "out")
        assert Path("out/README.md").is_symlink()

    def test_one_within_the_folder_or_to_weights_is_followed(self):
        os.rename("in/a.safetensors", "elsewhere")
        os.symlink("../elsewhere", "in/a.safetensors")
        os.symlink("../config.json", "in/sub/copy.json")
        os.symlink("..", "in/sub/loop")
        nd.convert_file("in", "out", dtype="float16")
        assert not any(path.is_symlink() for path in Path("out").rglob("*"))
        assert Path("out/sub/copy.json").read_text() == "{}"
        assert_array_equal(nd.load("out/a.safetensors"), W.astype("float16"), strict=True)

    def test_shards_in_a_linked_folder_are_written_into_the_result(self):
        os.rename("in/sub", "elsewhere")
        os.symlink("../elsewhere", "in/sub")
        nd.convert_file("in", "out", dtype="float16")
        assert nd.load("out/sub/b.safetensors").dtype == "float16"
        assert nd.load("elsewhere/b.safetensors").dtype == "float32"

    def test_weights_in_a_linked_folder_are_not_left_unconverted(self):
        write_folder(Path("other"), {"model.safetensors": {"c": W}})
        os.symlink("../other", "in/vae")
        with pytest.raises(nd.ArgumentError, match="vae holds weights"):
            nd.convert_file("in", "out", dtype="float16")


@pytest.mark.parametrize("shares_blobs", [False, True])
class TestTheHubsCache:
    @pytest.fixture
    def snapshot(self, shares_blobs):
        repository, shared = Path("hub/models--a--b"), Path("hub/blobs/ab")
        snapshot = repository / "snapshots/rev"
        for folder in (snapshot, repository / "blobs", shared):
            folder.mkdir(parents=True)
        for name, content in {"model.safetensors": encoded({"a": W}), "vocab.txt": b"hi"}.items():
            blob = repository / "blobs" / name[:3]
            if shares_blobs:
                blob.symlink_to(f"../../blobs/ab/{blob.name}")
            blob.write_bytes(content)
            (snapshot / name).symlink_to(f"../../blobs/{blob.name}")
        return snapshot

    def test_its_blobs_are_copied(self, snapshot):
        nd.convert_file(snapshot, "out", dtype="float16")
        assert not Path("out/vocab.txt").is_symlink()
        assert Path("out/vocab.txt").read_bytes() == b"hi"
        assert_array_equal(nd.load("out"), W.astype("float16"), strict=True)

    @pytest.mark.parametrize("through_link", [False, True])
    def test_converting_in_place_spares_the_blob(self, snapshot, through_link):
        path = snapshot / "model.safetensors"
        blob = path.resolve()
        if through_link:
            os.symlink(path, path := "mine.safetensors")
        nd.convert_file(path, path, dtype="float16")
        assert blob.read_bytes() == encoded({"a": W})
        assert_array_equal(nd.load(snapshot), W.astype("float16"), strict=True)
