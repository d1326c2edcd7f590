"""The objects of ``configuration.json``. No field is trusted to have its proper type or size."""

from __future__ import annotations

import json
from typing import NamedTuple, TypeVar

from ndcore._core.errors import FileFormatError
from ndcore._core.layout import Shape

# A real layer takes about 2 kB and 60 values. Parsing a value can take 100 bytes of memory.
MAX_BYTES = 64 << 20
MAX_VALUES = 2_000_000
MAX_NESTING = 12
_MAX_EXTENT = 2**63 - 1
_SHOWN_CHARACTERS = 200

_T = TypeVar("_T")
_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "a string", bool: "a boolean"}

_DL4J_PACKAGE = "org.deeplearning4j.nn.conf."
# Up to 1.0.0-alpha a type is the one key of an enclosing object, and these were abbreviated.
_OLD_KEYS = {
    "activation": "ActivationLayer",
    "autoEncoder": "AutoEncoder",
    "batchNormalization": "BatchNormalization",
    "convolution": "ConvolutionLayer",
    "convolution1d": "Convolution1DLayer",
    "dense": "DenseLayer",
    "dropout": "DropoutLayer",
    "ElementWiseMult": "ElementWiseMultiplicationLayer",
    "embedding": "EmbeddingLayer",
    "GlobalPooling": "GlobalPoolingLayer",
    "gravesBidirectionalLSTM": "GravesBidirectionalLSTM",
    "gravesLSTM": "GravesLSTM",
    "localResponseNormalization": "LocalResponseNormalization",
    "loss": "LossLayer",
    "output": "OutputLayer",
    "rnnoutput": "RnnOutputLayer",
    "subsampling": "SubsamplingLayer",
    "subsampling1d": "Subsampling1DLayer",
    "zeroPadding": "ZeroPaddingLayer",
    "zeroPadding1d": "ZeroPadding1DLayer",
    "Bernoulli": "BernoulliReconstructionDistribution",
    "Composite": "CompositeReconstructionDistribution",
    "Exponential": "ExponentialReconstructionDistribution",
    "Gaussian": "GaussianReconstructionDistribution",
    "LossWrapper": "LossFunctionWrapper",
}


class Settings(NamedTuple):
    fields: dict[str, object]
    place: str  # the file and the layer, for messages
    # The top-level keys. They are all that tells one release from another.
    signs: frozenset[str]
    type_name: str = ""
    nesting: int = 0

    def error(self, cause: str) -> FileFormatError:
        kind = f" ({self.type_name})" if self.type_name else ""
        return FileFormatError(f"{self.place}{kind}: {cause}")

    def unknown(self, type_name: str) -> FileFormatError:
        return FileFormatError(
            f"{self.place}: the type {shown(type_name)} is unknown, so its parameters cannot be "
            "told apart; load_all gives the undivided vector"
        )

    def within(self, part: str) -> Settings:
        return self._replace(place=f"{self.place}: {part}")

    def has(self, key: str) -> bool:
        return self.fields.get(key) is not None

    def checked(self, value: object, kind: type[_T], what: str) -> _T:
        if not isinstance(value, kind):
            raise self.error(f"{what} must be {_KINDS[kind]}, got {shown(value)}")
        return value

    def get(self, key: str, kind: type[_T]) -> _T:
        return self.checked(self.fields.get(key), kind, key)

    def flag(self, key: str, default: bool = False) -> bool:
        return self.get(key, bool) if self.has(key) else default

    def extent(self, key: str) -> int:
        # Jackson writes the fields nIn and nOut in lower case.
        return self._positive(self.fields.get(key.lower(), self.fields.get(key)), key)

    def extents(self, key: str, count: int | None = None) -> Shape:
        values = self.get(key, list)
        if count is not None and len(values) != count:
            raise self.error(f"{key} must have {count} entries, got {len(values)}")
        return tuple(self._positive(value, f"an entry of {key}") for value in values)

    def _positive(self, value: object, what: str) -> int:
        if type(value) is not int or not 0 < value <= _MAX_EXTENT:
            raise self.error(f"{what} must be a positive 64-bit integer, got {shown(value)}")
        return value

    def part(self, value: object, what: str) -> Settings:
        """An object that lies within this one and has no type."""
        return self._replace(fields=self.checked(value, dict, what))

    def typed(self, value: object, what: str) -> Settings:
        """A layer, vertex or distribution that lies within this object."""
        if self.nesting >= MAX_NESTING:
            raise self.error(f"types are nested more than {MAX_NESTING} deep")
        fields = self.checked(value, dict, what)
        if "@class" in fields:
            type_name = self.checked(fields["@class"], str, "@class")
            # Somebody's own class chooses its own layout, even if it is called DenseLayer.
            if not type_name.startswith(_DL4J_PACKAGE):
                raise self.unknown(type_name)
            type_name = type_name.rpartition(".")[2]
        elif len(fields) == 1:
            ((key, inner),) = fields.items()
            type_name, fields = _OLD_KEYS.get(key, str(key)), self.checked(inner, dict, shown(key))
        else:
            raise self.error(f"{what} does not name its type")
        return self._replace(fields=fields, type_name=type_name, nesting=self.nesting + 1)

    def child(self, key: str) -> Settings:
        return self.typed(self.fields.get(key), key)


def shown(value: object) -> str:
    """A value from the file, short enough for a message."""
    if isinstance(value, dict | list):
        return _KINDS[type(value)]
    text = "nothing" if value is None else repr(value)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."


def parse(content: bytes, place: str) -> Settings:
    if sum(map(content.count, (b",", b"[", b"{"))) > MAX_VALUES:
        raise FileFormatError(f"{place}: has more than {MAX_VALUES} values, which is the limit")
    # DL4J wrote in the default encoding of its machine, and does not say which that was.
    text = content.decode("utf-8-sig", "surrogateescape")
    try:
        fields = json.loads(text)
    except RecursionError:
        raise FileFormatError(f"{place}: is nested too deeply") from None
    except ValueError as error:
        raise FileFormatError(f"{place}: is not JSON ({error})") from None
    if not isinstance(fields, dict):
        raise FileFormatError(f"{place}: must hold an object, got {shown(fields)}")
    return Settings(fields, place, frozenset(fields))
