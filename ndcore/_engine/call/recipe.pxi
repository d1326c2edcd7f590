# A recipe is a traced plan: integer code, and the registers that hold its steps' numbers.

cdef enum Operation:  # The order is that of _core/symbols.py.
    EQUAL, UNEQUAL, BELOW, AT_MOST, ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, LEAST, MOST

cdef struct Instruction:
    int operation, result, left, right

# This is a View without its numbers. The offset, the shape and the strides lie from `start` on.
cdef struct Field:
    Py_ssize_t buffer
    int rank, start
    Element element


cdef bint evaluate(const Instruction* code, Py_ssize_t length, int64_t* registers) noexcept:
    """Return False if a guard fails, or a value grows too large to go on with."""
    cdef const Instruction* each
    cdef int64_t a, b, result
    for k in range(length):
        each = &code[k]
        a, b = registers[each.left], registers[each.right]
        if each.operation == EQUAL:
            if a != b:
                return False
            continue
        elif each.operation == UNEQUAL:
            if a == b:
                return False
            continue
        elif each.operation == BELOW:
            if a >= b:
                return False
            continue
        elif each.operation == AT_MOST:
            if a > b:
                return False
            continue
        elif each.operation == ADD:
            result = a + b
        elif each.operation == SUBTRACT:
            result = a - b
        elif each.operation == MULTIPLY:
            if abs(<double>a * <double>b) >= <double>VALUE_LIMIT:
                return False
            result = a * b
        elif each.operation == LEAST:
            result = min(a, b)
        elif each.operation == MOST:
            result = max(a, b)
        elif b == 0:
            return False
        else:
            result = a // b - (a % b != 0 and (a < 0) != (b < 0))  # Python rounds down.
            result = result if each.operation == DIVIDE else a - result * b
        if llabs(result) >= VALUE_LIMIT:
            return False
        registers[each.result] = result
    return True


@cython.final
@cython.internal
cdef class Recipe:
    cdef Words registers, sources  # The sources name the register of each field's numbers.
    cdef Instruction* code
    cdef Field* fields
    cdef Py_ssize_t input_count, code_length, field_count
    # The fields are: the new arrays; what describes any parts; a pair for each constant that
    # varies; and those of each step.
    cdef Py_ssize_t first_output, output_count, new_count, number_count, steps_start
    cdef tuple new_dtypes, traits, step_types, step_fields, step_names, parts_fields, arguments
    cdef bytes constants, key
    cdef object parts_dtype
    cdef bint is_supplied, is_list, is_view, starts_zeroed, has_parts
    cdef uint64_t in_place_mask  # It has a bit for each of the plan's ``in_place_inputs``.
    cdef int64_t read_mask  # Each input that is read has a bit. The last stands for the rest.

    def __cinit__(self, plan, tape, tuple arguments):
        self.arguments, self.constants = arguments, plan.constants
        self.first_output, self.output_count = len(plan.inputs) + 1, len(plan.outputs)
        self.is_supplied, self.has_parts = plan.supplied is not None, plan.parts is not None
        self.is_list, self.is_view = plan.is_list, plan.is_view
        self.starts_zeroed = plan.starts_zeroed
        self.traits = tuple([(each.letter, each.shapeless) for each in plan.outputs])
        for buffer in plan.in_place_inputs:
            self.in_place_mask |= bit_of_input(buffer)
        for buffer in plan.read_inputs():
            self.read_mask |= <int64_t>1 << <int>min(buffer, 62)
        fields = [*(() if self.is_supplied else plan.outputs), *plan.temporaries]
        self.new_dtypes = tuple([own_dtype(each.dtype) for each in fields])
        self.new_count = len(fields)
        if self.has_parts:
            fields += plan.parts
            self.parts_fields = plan.parts._fields
            self.parts_dtype = dtypes.native(plan.parts.whole.dtype)
        fields += plan.numbers
        self.number_count, self.steps_start = len(plan.numbers), len(fields)
        for step in plan.steps:
            fields += step
        self.step_fields = tuple([step._fields for step in plan.steps])
        self.step_types = tuple([STEP_TYPES[type(step)] for step in plan.steps])
        self.step_names = tuple([type(step).__name__.lower() for step in plan.steps])
        self.flatten(fields, tape)

    def __dealloc__(self):
        release_words(&self.registers)
        release_words(&self.sources)
        PyMem_Free(self.code)
        PyMem_Free(self.fields)

    cdef int flatten(self, list values, tape) except -1:
        cdef Field* field
        cdef list sources = []
        register_of = tape.register_of
        self.fields = <Field*>zeroed(len(values), sizeof(Field))
        for value in values:
            field = &self.fields[self.field_count]
            field.start, field.buffer = len(sources), NUMBERS_ONLY
            if type(value) is Layout:
                require(len(value.shape) == len(value.strides), "a view lacks a stride, or an axis")
                require(value.buffer >= IN_ITEMS, "a view's buffer has no number")
                field.buffer, field.rank = value.buffer, len(value.shape)
                field.element = element_of(value.dtype)
                numbers = (value.offset, *value.shape, *value.strides)
            elif type(value) is tuple:
                field.rank, numbers = len(value), (0, *value)
            elif value is None:
                field.buffer, numbers = ABSENT, (0,)
            else:
                numbers = (value,)
            sources += map(register_of, numbers)
            self.field_count += 1
        for source in sources:
            append(&self.sources, source)
        code = tape.instructions_for(sources)
        self.code = <Instruction*>zeroed(len(code), sizeof(Instruction))
        self.code_length = len(code)
        for k, (operation, result, left, right) in enumerate(code):
            self.code[<Py_ssize_t>k] = Instruction(operation, result, left, right)
        self.input_count = tape.input_count
        # A number too large for a register belongs to a step that is empty, or will be refused.
        for value in tape.registers:
            append(&self.registers, max(-MAX_BYTES, min(value, MAX_BYTES)))
        return 0

    cdef bint replay(self, const Words* values, Words* registers) except -1:
        cdef Py_ssize_t k, count = self.input_count
        registers.count = 0
        if count and count != values.count:
            return False
        extend(registers, self.registers.count)
        for k in range(count):
            if not -VALUE_LIMIT < values.at[k] < VALUE_LIMIT:
                return False
            registers.at[k] = values.at[k]
        for k in range(count, self.registers.count):
            registers.at[k] = self.registers.at[k]
        return evaluate(self.code, self.code_length, registers.at)

    cdef Py_ssize_t weight(self) noexcept:
        cdef Py_ssize_t numbers = self.registers.count + self.sources.count
        return 128 + numbers + 8 * self.field_count + len(self.constants) // 8


cdef void* zeroed(int64_t count, size_t size) except NULL:
    """The caller releases this memory with ``PyMem_Free``."""
    cdef void* memory = PyMem_Calloc(max(count, 1), size)
    if memory == NULL:
        raise MemoryError()
    return memory


cdef inline uint64_t bit_of_input(Py_ssize_t position) noexcept:
    return <uint64_t>1 << position if position < 64 else 0


cdef inline cnp.dtype own_dtype(cnp.dtype dtype):
    """The names of a record's fields can be changed, so no two arrays may share them."""
    return dtype.newbyteorder("|") if has_fields(dtype) else dtype


cdef dict recipes = plan_cache.recipes


cdef inline bytes bytes_of(const Words* words):
    return PyBytes_FromStringAndSize(<char*>words.at, 8 * words.count)


cdef Recipe known_recipe(Recipe likely, const Signature* signature, Words* registers):
    """Replay a cached recipe that serves the call into the registers, or return None."""
    if (
        likely is not None
        and len(likely.key) == 8 * signature.key.count
        and not memcmp(<char*>likely.key, signature.key.at, len(likely.key))
        and likely.replay(&signature.values, registers)
    ):
        return likely
    for each in <tuple>recipes.get(bytes_of(&signature.key), ()):
        if each is not likely and (<Recipe>each).replay(&signature.values, registers):
            return <Recipe>each
    return None
