"""Every format gives its values, from files that the tests build."""

import gzip
import io
import struct
import zipfile

import nd4j_writer as writer
import numpy as np
import pytest
from child_process import run_python
from numpy.testing import assert_array_equal

import ndcore as nd

X = np.arange(24, dtype="float32").reshape(2, 3, 4)
FORMATS = writer.one_of_each_format()


def load(content):
    return nd.load(io.BytesIO(content))


def listed(file):
    file = io.BytesIO(file) if isinstance(file, bytes) else file
    return {name: array.tolist() for name, array in nd.load_all(file).items()}


@pytest.mark.parametrize("order", "cf")
@pytest.mark.parametrize("dtype", writer.TYPES)
def test_every_dtype_in_both_orders(dtype, order):
    array = load(writer.stream(X.astype(dtype), order))
    assert type(array) is np.ndarray
    assert_array_equal(array, X.astype(dtype), strict=True)
    assert array.flags.writeable
    assert array.flags[order.upper()]


@pytest.mark.parametrize("mode", writer.MODES)
def test_every_release(mode):
    assert_array_equal(load(writer.stream(X, mode=mode)), X, strict=True)


@pytest.mark.parametrize("x", [X[0], X[0].T, X.astype("float64"), X[0, 0]])
def test_the_oldest_layout(x):
    assert_array_equal(load(writer.oldest(x)), x, strict=True)


def test_each_buffer_has_its_own_mode():
    words = writer.shape_buffer([1, 24, 1, 0, 1, 99], "LONG_SHAPE")
    assert_array_equal(load(words + writer.data_buffer(X.ravel(), "JAVACPP")), X.ravel())


def test_old_releases_wrote_floats_under_the_name_long():
    words = writer.shape_buffer([1, 2, 1, 0, 1, 99], "JAVACPP")
    content = words + writer.buffer("LONG", 2, struct.pack(">2f", 3, 4), "JAVACPP")
    assert_array_equal(load(content), np.float32([3, 4]), strict=True)


@pytest.mark.parametrize("shape", [(), (1,), (0,), (2, 0, 3), (1,) * 32])
def test_scalars_and_empty_arrays(shape):
    assert_array_equal(load(writer.stream(np.ones(shape))), np.ones(shape), strict=True)


def test_the_six_word_scalar_of_later_releases():
    content = writer.shape_buffer([0, 0, 1, 0x2000, 1, 99]) + writer.data_buffer(np.float32([7]))
    assert_array_equal(load(content), np.float32(7), strict=True)


@pytest.mark.parametrize("letter", "cf")
@pytest.mark.parametrize(
    ("shape", "strides"),
    [((2, 3, 4), (1, 8, 2)), ((4, 6), (1, 4)), ((1, 24), (-99, 1)), ((2, 3), (12, 2))],
)
def test_strides_decide_the_layout(shape, strides, letter):
    expected = np.tensordot(strides, np.indices(shape), 1)
    array = load(writer.strided(X.ravel(), shape, strides, letter))
    assert_array_equal(array, expected)
    assert array.flags.forc


def test_any_nonzero_byte_is_true():
    array = load(writer.stream(np.uint8([0, 1, 2, 255]).view(bool)))
    assert array.view("uint8").tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("wrap", [io.BytesIO, lambda content: writer.Pipe(content, 100_003)])
def test_an_array_of_several_chunks(wrap):
    x = np.arange(900_001, dtype="int32")
    assert_array_equal(nd.load(wrap(writer.stream(x))), x, strict=True)


@pytest.mark.parametrize("encode", [writer.stream, writer.npy])
def test_arrays_in_a_row(encode):
    content = encode(np.ones(1)) + encode(np.zeros(2))
    assert listed(content) == {"0": [1], "1": [0, 0]}
    with pytest.raises(nd.FileFormatError, match=r"2 arrays \(0, 1\); use load_all"):
        load(content)


@pytest.mark.once
class TestContainers:
    A, B, C, D = (np.float32([value]) for value in range(4))

    def test_archive(self):
        members = {
            "normalizer.bin": writer.normalizer("STANDARDIZE", self.C, self.D),
            "updater.bin": b"\xac\xed a Java object",
            "updaterState.bin": writer.stream(self.B),
            "coefficients.bin": writer.stream(self.A),
        }
        assert list(listed(writer.archive(members)).items()) == [
            ("coefficients", [0]),
            ("updaterState", [1]),
            ("normalizer/0", [2]),
            ("normalizer/1", [3]),
        ]

    def test_archive_without_parameters(self):
        content = writer.archive({"coefficients.bin": b"", "noParams.marker": b""})
        assert listed(content) == {}
        with pytest.raises(nd.FileFormatError, match="holds no array"):
            load(content)

    @pytest.mark.parametrize("normalizer", [writer.normalizer("MULTI_HYBRID"), b"\xac\xed\0\5"])
    def test_an_unsupported_normalizer_comes_as_its_bytes(self, normalizer):
        members = {"coefficients.bin": writer.stream(self.B), "normalizer.bin": normalizer}
        content = writer.archive(members)
        assert listed(content) == {"coefficients": [1], "normalizer.bin": list(normalizer)}
        assert load(content).tolist() == [1]

    @pytest.mark.parametrize(
        ("kind", "count"),
        [
            ("STANDARDIZE", 2),
            ("STANDARDIZE", 4),
            ("MIN_MAX", 2),
            ("MIN_MAX", 4),
            ("IMAGE_MIN_MAX", 0),
        ],
    )
    def test_normalizer(self, kind, count):
        content = writer.normalizer(kind, *[self.A, self.B, self.C, self.D][:count])
        assert listed(content) == {str(k): [k] for k in range(count)}

    @pytest.mark.parametrize(
        ("flags", "roles"), [(1, [0]), (3, [0, 1]), (7, [0]), (0x13, [0, 1, 3]), (0x1B, range(4))]
    )
    def test_dataset(self, flags, roles):
        arrays = [np.float32([role]) for role in roles]
        expected = {str(role): [role] for role in roles}
        assert listed(writer.dataset(flags, *arrays)) == expected
        assert listed(writer.dataset(flags | 0x20, *arrays) + b"\xac\xed metadata") == expected


@pytest.mark.once
class TestText:
    @pytest.mark.parametrize("order", "cf")
    def test_nesting_follows_the_indices_in_either_order(self, order):
        array = load(writer.text(X, order))
        assert_array_equal(array, X.astype("float64"), strict=True)
        assert array.flags[order.upper()]

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
    def test_as_an_editor_on_windows_saves_it(self, encoding):
        content = writer.text(X).decode().replace("\n", "\r\n").encode(encoding)
        assert_array_equal(load(content), X)

    def test_as_release_0_9_1_writes_it(self):
        keys = b'"filefrom:" "dl4j",\n"ordering:" "c",\n"shape":\t[1, 2],\n"data":\n'
        assert load(b"{\n%s[0.50,  2.00]\n}" % keys).tolist() == [[0.5, 2]]

    def test_spellings_of_numbers(self):
        data = b"[5.000000000000000000E0, 0, -1.5E-3, NaN, -Infinity]"
        array = load(b'{"ordering": "c", "shape": [5], "data": %s}' % data)
        assert_array_equal(array, [5, 0, -0.0015, np.nan, -np.inf])

    @pytest.mark.parametrize("shape", [(), (0,), (2, 0), (0, 2)])
    def test_scalars_and_empty_arrays(self, shape):
        assert_array_equal(load(writer.text(np.ones(shape))), np.ones(shape), strict=True)


class TestNpy:
    @pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
    @pytest.mark.parametrize(
        "dtype", ["?", ">i2", "<f8", ">c8", "M8[25s]", ">m8", "S3", ">U4", "u1,>i4", "V4"]
    )
    def test_what_numpy_writes(self, dtype, version):
        x = X.astype("int32").astype(dtype)
        for array in (x, x.T, x[:0], x[0, 0, 1, ...]):
            expected = array.astype(array.dtype.newbyteorder("="))
            assert_array_equal(load(writer.npy(array, version)), expected, strict=True)

    def test_field_names(self):
        x = np.ones(2, [("prix €", "f4"), ("speed [m/s]", "i2", (2,)), ("10L", "u1")])
        assert_array_equal(load(writer.npy(x, (3, 0))), x, strict=True)

    @pytest.mark.parametrize("name", ["item8[3]", "M8[s/0]", ("m8[0s]", "titled")])
    def test_a_name_is_not_a_time_unit(self, name, tmp_path):
        x = np.ones(2, [(name, "f4"), ("inner", [(name, "M8[s]")])])
        nd.save(tmp_path / "x.npy", x)
        assert_array_equal(nd.load(tmp_path / "x.npy"), x, strict=True)

    @pytest.mark.parametrize("count", [150, 240])
    def test_the_limit_on_a_header_counts_characters(self, count):
        x = np.ones(2, [(f"{'温度' * 10}{k}", "u1") for k in range(count)])
        assert_array_equal(load(writer.npy(x, (3, 0))), x, strict=True)

    def test_what_python_2_wrote(self):
        content = writer.npy(X).replace(b"(2, 3, 4), }   ", b"(2L, 3L, 4L), }")
        with pytest.warns(UserWarning, match="Python 2"):
            assert_array_equal(load(content), X)


@pytest.mark.once
class TestWaysToNameAFile:
    @pytest.mark.parametrize("name", FORMATS)
    def test_content_decides_and_pipes_work(self, name, tmp_path):
        path = tmp_path / "misleading.npy"
        path.write_bytes(FORMATS[name])
        expected = listed(FORMATS[name])
        assert next(iter(expected.values())) == [[0, 1, 2], [3, 4, 5]]
        assert listed(path) == listed(str(path)) == listed(writer.Pipe(FORMATS[name])) == expected

    @pytest.mark.parametrize("name", FORMATS)
    def test_reading_starts_at_the_position_and_leaves_the_file_open(self, name):
        file = io.BytesIO(b"prefix" + FORMATS[name])
        file.seek(6)
        assert listed(file) == listed(FORMATS[name])
        assert not file.closed

    def test_files_inside_others(self):
        with gzip.open(io.BytesIO(gzip.compress(writer.stream(X)))) as file:
            assert_array_equal(nd.load(file), X)
        zipped = zipfile.ZipFile(io.BytesIO(writer.archive({"x": writer.stream(X)})))
        assert_array_equal(nd.load(zipped.open("x")), X)

    @pytest.mark.parametrize("file", [3, None, io.StringIO("{}"), FORMATS["stream"]])
    def test_what_is_no_file(self, file):
        with pytest.raises(nd.ArgumentError, match=r"path"):
            nd.load(file)

    def test_a_missing_file(self, tmp_path):
        with pytest.raises(FileNotFoundError):
            nd.load(tmp_path / "absent")


@pytest.mark.once
def test_importing_ndcore_imports_no_reader():
    code = "import sys, ndcore; print([m for m in sys.modules if m.startswith('ndcore._files.')])"
    assert run_python("-c", code).stdout.strip() == "['ndcore._files.functions']"
