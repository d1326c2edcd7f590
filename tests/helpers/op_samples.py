"""One sample of a row of the op table, and the checks that any call of it must pass."""

from contextlib import contextmanager

import numpy as np
from exact_casts import assert_same
from guarded_memory import clean
from op_table.row import keywords_apart

import ndcore as nd


def with_arrays(function, value):
    """Arguments with ``function`` applied to each array among them."""
    if isinstance(value, np.ndarray):
        return function(value)
    if type(value) is dict:
        return {key: with_arrays(function, entry) for key, entry in value.items()}
    if type(value) is list or (type(value) is tuple and value and type(value[0]) is not int):
        return type(value)(with_arrays(function, entry) for entry in value)
    return value


def as_list(results):
    return list(results) if isinstance(results, list | tuple) else [results]


class Sample:
    def __init__(self, row, draw):
        self.row, self.draw, self.outputs = row, draw, []
        self.function = getattr(nd, row.name, None)
        self.args, self.kwargs = keywords_apart(row.sample(draw))
        self._clean_args, clean_kwargs = with_arrays(clean, (self.args, self.kwargs))
        self._reference = row.reference(*self._clean_args, **clean_kwargs)
        self.expected = [np.asarray(each) for each in as_list(self._reference)]
        self.takes_out = not isinstance(self._reference, list | tuple) and row.name != "argwhere"
        # Only a cast or arithmetic may change the payload of a NaN.
        dtypes = {x.array.dtype.newbyteorder("=") for x in draw.inputs}
        dtypes |= {each.dtype for each in self.expected}
        computes = row.name == "test_scalar" or self.kwargs.keys() & {"scale", "offset"}
        self.any_nan = row.casts and bool(len(dtypes) > 1 or computes)

    @contextmanager
    def described(self, heading):
        """Add the call to any failure."""
        try:
            yield self
        except Exception as error:
            placed = {id(each.array): each for each in self.draw.inputs}
            call = with_arrays(lambda x: placed.get(id(x), x), (self.args, self.kwargs))
            error.add_note(f"{heading}: {self.row.name}{call}, outputs {self.outputs}")
            raise

    def forms(self):
        return self.row.upstream(*self.args, **self.kwargs)

    def check_function(self):
        results = self.check_new(lambda: self.function(*self.args, **self.kwargs), self.row.order)
        if isinstance(self._reference, list | tuple):
            assert type(results) is type(self._reference), f"got a {type(results)}"

    def check_function_with_out(self):
        kwargs = dict(self.kwargs)
        if self.draw.chance(0.5):
            kwargs.pop("dtype", None)  # out supplies it
        self.check_supplied(lambda outs: self.function(*self.args, **kwargs, out=outs[0]))

    def check_new(self, call, order):
        """``call()`` gives new dense arrays with the right values, and changes no input."""
        self._remember()
        results = call()
        wanted = f"{order(*self.args, **self.kwargs)}_CONTIGUOUS"
        for result, expected in zip(as_list(results), self.expected, strict=True):
            assert type(result) is np.ndarray, f"got a {type(result)}"
            is_view = any(np.may_share_memory(result, x.memory) for x in self.draw.inputs)
            if self.row.may_be_view and (is_view or not result.size):
                result = clean(result)
            else:
                assert not is_view, "the result is a view"
                assert result.flags[wanted], f"strides {result.strides} are not {wanted}"
                assert result.flags.writeable, "the result is read-only"
            assert_same(result, expected, any_nan=self.any_nan)
        self._check_inputs()
        return results

    def check_supplied(self, call):
        """``call(outs)`` fills and returns the outs, and writes nowhere else."""
        self.outputs = [
            self.draw.output(each.shape, each.dtype, slot, may_overlap=slot == 0)
            for slot, each in enumerate(self.expected)
        ]
        outs, wanted = [each.array for each in self.outputs], self.expected
        if self.row.into:
            wanted = [self.row.into(clean(outs[0]), *self._clean_args)]
        self._remember()
        results = as_list(call(outs))
        for result, placed, expected in zip(results, self.outputs, wanted, strict=True):
            assert result is placed.array, "out was not returned"
            assert_same(clean(result), expected, any_nan=self.any_nan)
            assert placed.guards_are_unchanged(), "a byte outside out was written"
        self._check_inputs()
        for placed in self.draw.inputs:
            placed.restore()

    def _remember(self):
        for placed in self.draw.inputs + self.outputs:
            placed.remember()

    def _check_inputs(self):
        for placed in self.draw.inputs:
            if not any(placed.memory is output.memory for output in self.outputs):
                assert placed.is_unchanged(), "an input was written"
