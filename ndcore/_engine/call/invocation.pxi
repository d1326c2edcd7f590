# An invocation reads one call's arrays and arguments, finds or makes its program, and runs that.

cdef enum:
    # A planner's code has a flag, then a bit for each argument that varies, then its number.
    TAKES_LIST = 1
    VARYING_SHIFT = 1
    MAX_ARGUMENTS = 30
    MAX_TRACED_ARRAYS = 40
    MAX_KEPT_WEIGHT = 2048  # The slots keep a program and a recipe of at most this many words.
    ITEM_WORDS = 4
    ITEMS_AHEAD = 8
    SLOT_SHIFT = 56  # A hash shifted by this is one of the cache's 256 slots.

# PySequence_GetItem reads these safely without a GIL, while another thread replaces the entry.
cdef list programs = plan_cache.programs
cdef list latest_recipes = plan_cache.latest_recipes
# Each slot has the hash of the last call that missed it. A program is kept only when its call comes
# again, so shapes that never return evict nothing, and each reuses the warm memory of the last.
cdef int64_t missed_digests[256]


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(4)
cdef class Invocation:
    cdef Signature signature
    cdef Words spans, item_words, item_starts
    cdef int64_t first_words[140]
    cdef Span written  # This is the span of the last supplied output.
    cdef tuple arrays, items, outs
    cdef list held  # The ndarrays that readers have given.
    cdef list item_dtypes
    cdef RowList rows  # For these, ``items`` holds only the array that they lie in.
    cdef Py_ssize_t list_length
    cdef object export
    cdef bint has_read_tensor, items_may_overlap
    cdef bint takes_layouts  # An input may have no data, because nothing will run.
    cdef int64_t layout_words[2 * MAX_RANK]
    cdef int64_t lowest_rank, highest_rank
    cdef Program program

    def __cinit__(self):
        start_words(&self.signature.key, self.first_words, 36)
        start_words(&self.signature.values, self.first_words + 36, 40)
        start_words(&self.spans, self.first_words + 76, 20)
        start_words(&self.item_starts, self.first_words + 96, 6)
        start_words(&self.item_words, self.first_words + 102, 38)
        self.signature.is_cacheable = True

    def __dealloc__(self):
        release_words(&self.signature.key)
        release_words(&self.signature.values)
        release_words(&self.spans)
        release_words(&self.item_words)
        release_words(&self.item_starts)

    cdef inline bint read(self, Array* array, value, bint is_first=False) except -1:
        if cnp.PyArray_CheckExact(value):
            read_ndarray(array, <cnp.ndarray>value)
            return True
        return self.read_other(array, value, is_first)

    cdef bint read_other(self, Array* array, value, bint is_first) except -1:
        if is_plain_tensor(value):
            if not self.has_read_tensor and torch_is_recording():
                return False
            self.has_read_tensor = True
            if is_first:
                self.export = export_tensor
            return read_tensor(array, value)
        reader = readers.get(type(value))
        if reader is None:
            return False
        cdef tuple fields = <tuple>value if reader is True else <tuple?>reader(value)
        if len(fields) != 4:
            return False
        plain, letter, shapeless = fields[0], fields[1], fields[2]
        if cnp.PyArray_Check(plain):
            read_ndarray(array, <cnp.ndarray>plain)
        elif not (self.takes_layouts and read_layout(array, self.layout_words, plain)):
            return False
        if reader is not True:  # Another thread may give an NDArray another ndarray.
            if self.held is None:
                self.held = []
            self.held.append(plain)
        array.traits = FORTRAN_TRAIT * (<str?>letter == "f") + SHAPELESS_TRAIT * bool(shapeless)
        if is_first:
            self.export = fields[3]
        return True

    cdef inline Span encode_array(self, const Array* array, Tag tag) except *:
        cdef Span span
        span.address = <int64_t><uintptr_t>array.data
        span.reach = copy_layout(extend(&self.signature.values, 2 * array.rank), array)
        append(&self.signature.key, tag + TAGS * (array.traits + 4 * array.rank))
        encode_dtype(&self.signature, <cnp.dtype>array.dtype)
        return span

    cdef bint encode(self, planner, arrays, tuple args, tuple outs, bint is_checked) except -1:
        """Return False if an array needs a closer look. ``Planner.trace`` follows this order."""
        cdef int64_t code = planner.code
        cdef Array array
        cdef Span span
        cdef Py_ssize_t k
        cdef const int64_t* layout
        self.arrays, self.outs = tuple(arrays), outs
        append(&self.signature.key, code)
        if code & TAKES_LIST and not self.read_list(self.arrays[0]):
            return False
        for k in range(len(self.arrays)):
            value = self.items[0] if k == 0 and self.items is not None else self.arrays[k]
            if not self.read(&array, value, k == 0):
                return False
            if k == 0 and self.rows.offsets:
                narrow_to_first_row(&array, self.layout_words, &self.rows)
            span = self.encode_array(&array, ARRAY_TAG)
            (<Span*>extend(&self.spans, 3))[0] = span
        for k in range(len(outs) if outs is not None else 0):
            if not self.read(&array, outs[k]):
                return False
            if not array.is_writable:
                if is_checked:
                    raise OutputError("the target is read-only")
                return False
            self.written = self.encode_array(&array, OUT_TAG)
            (<Span*>extend(&self.spans, 3))[0] = self.written
            layout = self.signature.values.at + self.signature.values.count - 2 * array.rank
            if not (
                is_checked or is_plainly_nested(array.rank, layout, layout + array.rank, array.item)
            ):
                return False
        if self.items is not None and not self.summarise_items():
            return False
        for k in range(len(args)):
            encode_argument(
                &self.signature, args[k], k < MAX_ARGUMENTS and code >> (VARYING_SHIFT + k) & 1, 0
            )
        return True

    cdef inline bint read_list(self, items) except -1:
        if type(items) is tuple:
            self.items, self.list_length = items, len(<tuple>items)
        elif type(items) is Rows and read_rows(&self.rows, items.values, items.offsets):
            self.items, self.list_length = (items.values,), self.rows.count
        return self.list_length > 0

    cdef inline Py_ssize_t kind_of(self, PyObject* dtype) except -1:
        for k in range(len(self.item_dtypes)):
            if <PyObject*>self.item_dtypes[k] == dtype or self.item_dtypes[k] == <object>dtype:
                return k
        self.item_dtypes.append(<object>dtype)
        return len(self.item_dtypes) - 1

    cdef inline Item* add_item(self, int rank) except NULL:
        append(&self.item_starts, self.item_words.count)
        return <Item*>extend(&self.item_words, ITEM_WORDS + 2 * rank)

    cdef inline Item* read_item(self, value) except? NULL:
        """Add the array to the window, or return NULL if Python must read it."""
        cdef Array array
        cdef Span span
        cdef Item* item
        if not self.read(&array, value):
            return NULL
        item = self.add_item(array.rank)
        span.address = <int64_t><uintptr_t>array.data
        span.reach = copy_layout(<int64_t*>(item + 1), &array)
        item[0] = Item(span.address, self.kind_of(array.dtype), array.rank, 0)
        self.items_may_overlap |= may_overlap(&span, &self.written)
        return item

    cdef bint summarise_items(self) except -1:
        """Work out the numbers of an ``Items``, and keep the first window."""
        self.item_dtypes = []
        if self.rows.offsets:
            self.read_item(self.items[0])  # The whole has the rows' dtype, and spans them all.
            self.lowest_rank = self.highest_rank = self.rows.values.rank
            summarise_rows(&self.rows, extend(&self.signature.values, 2 + 3 * self.lowest_rank))
            list_rows(&self.rows, 0, &self.item_words, &self.item_starts)
        elif not self.summarise_arrays():
            return False
        append(&self.signature.key, ITEMS_TAG + TAGS * (self.lowest_rank + 128 * self.highest_rank))
        append(&self.signature.key, len(self.item_dtypes))
        for dtype in self.item_dtypes:
            encode_dtype(&self.signature, <cnp.dtype>dtype)
        return True

    cdef bint summarise_arrays(self) except -1:
        cdef Py_ssize_t k, axis, kept_words = 0
        cdef int64_t rank = 0, lowest = INT64_MAX, highest = 0, extent
        cdef int64_t* summary = NULL
        cdef const Item* item
        for k in range(len(self.items)):
            if k == LIST_WINDOW:
                kept_words = self.item_words.count
            if k >= LIST_WINDOW:
                self.item_words.count, self.item_starts.count = kept_words, LIST_WINDOW
            if k + ITEMS_AHEAD < len(self.items):
                prefetch_layout(self.items[k + ITEMS_AHEAD])
            item = self.read_item(self.items[k])
            if item == NULL:
                return False
            if k == 0:
                rank = item.rank
                summary = extend(&self.signature.values, 2 + 3 * rank)
                memset(summary, 0, 8 * (2 + 3 * rank))
                copy_bytes(summary + 2, shape_of_item(item), 8 * rank)
            lowest, highest = min(lowest, item.rank), max(highest, item.rank)
            summary[0], summary[1] = k + 1, capped_sum(summary[1], size_of_item(item))
            for axis in range(rank if item.rank == rank else 0):
                extent = shape_of_item(item)[axis]
                summary[2 + axis] = min(summary[2 + axis], extent)
                summary[2 + rank + axis] = max(summary[2 + rank + axis], extent)
                summary[2 + 2 * rank + axis] = capped_sum(summary[2 + 2 * rank + axis], extent)
        self.item_starts.count = min(self.item_starts.count, LIST_WINDOW)
        self.lowest_rank, self.highest_rank = lowest, highest
        return True

    cdef bint find_program(self, planner, args, bint may_plan) except -1:
        cdef Signature* signature = &self.signature
        cdef int64_t first_registers[256]
        cdef Words registers
        cdef Recipe recipe = None
        cdef uint64_t digest
        cdef Py_ssize_t slot, key_slot
        append(&signature.key, self.outs is None)
        digest = hash_words(0, &signature.key)
        key_slot, digest = digest >> SLOT_SHIFT, hash_words(digest, &signature.values)
        slot = digest >> SLOT_SHIFT
        if signature.is_cacheable:
            self.program = <Program>PySequence_GetItem(programs, slot)
            if self.program is not None and self.program.serves(signature):
                return True
        start_words(&registers, first_registers, 256)
        try:
            if signature.is_cacheable:
                recipe = <Recipe>PySequence_GetItem(latest_recipes, key_slot)
                recipe = known_recipe(recipe, signature, &registers)
            if recipe is None:
                if not may_plan:
                    return False
                recipe = self.new_recipe(planner, args, &registers)
            self.program = program_from(
                recipe, registers.at, signature, &self.spans, self.list_length
            )
        finally:
            release_words(&registers)
        if signature.is_cacheable and recipe.weight() <= MAX_KEPT_WEIGHT:
            latest_recipes[key_slot] = recipe
            if <uint64_t>shared_swap(&missed_digests[slot], <int64_t>digest) == digest:
                programs[slot] = self.program
        return True

    cdef Recipe new_recipe(self, planner, args, Words* registers):
        cdef const Words* values = &self.signature.values
        cdef Recipe recipe
        if self.signature.is_cacheable and self.spans.count <= 3 * MAX_TRACED_ARRAYS:
            numbers = [values.at[k] for k in range(values.count)]
            traced = planner.trace(
                self.arrays, args, self.outs, numbers, self.item_dtypes,
                (self.lowest_rank, self.highest_rank),
            )
            if traced is not None:
                recipe = Recipe(*traced, args)
                if recipe.replay(values, registers):
                    recipe.key = bytes_of(&self.signature.key)
                    plan_cache.store(recipe.key, recipe, recipe.weight())
                    return recipe
        self.signature.is_cacheable = False
        plan = planner.plan(self.arrays, args, self.outs)
        recipe = Recipe(plan, symbols.Tape(), args)
        recipe.replay(values, registers)
        return recipe

    cdef list overlapping_inputs(self):
        """Return the positions of the inputs that a write may change, or None if there are none."""
        cdef list found = None
        cdef bint may_be_mapped = may_write_to_a_file(lender_of(self.outs[0]))
        for k in range(len(self.arrays)):
            if self.may_be_overwritten(k, may_be_mapped):
                found = [k] if found is None else found + [k]
        return found

    cdef inline bint may_be_overwritten(self, Py_ssize_t k, bint may_be_mapped) except -1:
        cdef const Span* span = span_at(&self.spans, k)
        if k == 0 and self.items is not None:
            if self.items_may_overlap or len(self.outs) > 1:
                return True
            return may_be_mapped and is_any_mapped_apart(self.items, self.outs[0])
        if not self.program.recipe.read_mask >> min(k, 62) & 1:
            return False
        if len(self.outs) > 1 or (may_be_mapped and are_mapped_apart(self.arrays[k], self.outs[0])):
            return True
        if self.program.in_place_mask & bit_of_input(k) and span.address == self.written.address:
            return False
        return may_overlap(span, &self.written)

    cdef run_program(self, list descriptions):
        """Return the new arrays. With ``descriptions``, add to them and write nothing."""
        cdef Program program = self.program
        cdef Recipe recipe = program.recipe
        cdef int64_t first_pointers[16]
        cdef int64_t first_entries[FEW_ENTRIES]
        cdef Words pointers, table
        cdef Call call
        cdef Py_ssize_t k, given = self.spans.count // 3, inputs = len(self.arrays)
        cdef cnp.ndarray array
        # A tuple for one array would add a twentieth to a small call.
        cdef bint is_lone = recipe.new_count == 1 and not recipe.is_list
        made = None if is_lone else PyTuple_New(recipe.new_count)
        memset(&call, 0, sizeof(Call))
        start_words(&pointers, first_pointers, 16)
        start_words(&table, first_entries, FEW_ENTRIES)
        try:
            call.buffers = <char**>extend(&pointers, given + 1 + recipe.new_count)
            call.table = extend(&table, program.table_entries)
            for k in range(given):
                call.buffers[k + (k >= inputs)] = <char*><uintptr_t>span_at(&self.spans, k).address
            call.buffers[inputs] = program.constants
            for k in range(recipe.new_count):
                array = program.new_array(k, not recipe.is_supplied and k < recipe.output_count)
                call.buffers[given + 1 + k] = cnp.PyArray_BYTES(array)
                if is_lone:
                    made = array
                else:
                    Py_INCREF(array)
                    PyTuple_SET_ITEM(made, k, array)
            if recipe.has_parts:
                return self.fill_parts(&call, descriptions)
            self.run_window(&call, descriptions)
            while descriptions is None and self.items is not None and self.next_window(&call):
                self.run_window(&call, None)
        finally:
            release_words(&pointers)
            release_words(&table)
        return made

    cdef inline int run_window(self, Call* call, list descriptions) except -1:
        cdef Fault fault
        call.item_words, call.item_starts = self.item_words.at, self.item_starts.at
        call.item_count = self.item_starts.count
        if descriptions is None:
            return self.program.run(call)
        for k in range(self.program.step_count):
            name, step = self.program.recipe.step_names[k], <Step>self.program.step_pointers[k]
            if not step.check(call, &fault):
                raise step.error(&fault)
            if not step.is_empty:
                descriptions.append(f"{name}: {step.describe(call)}")
        return 0

    cdef bint next_window(self, Call* call) except -1:
        """Read more items. The steps check each again, in case another thread has changed it."""
        cdef Py_ssize_t k, kinds = len(self.item_dtypes)
        call.first_item += call.item_count
        if self.rows.offsets:
            list_rows(&self.rows, call.first_item, &self.item_words, &self.item_starts)
            return self.item_starts.count > 0
        self.item_words.count = self.item_starts.count = 0
        for k in range(call.first_item, min(call.first_item + LIST_WINDOW, len(self.items))):
            if self.read_item(self.items[k]) == NULL or len(self.item_dtypes) != kinds:
                raise ExtentError("an array changed during the call")
        return self.item_starts.count > 0

    cdef list fill_parts(self, Call* call, list descriptions):
        """Allocate the parts, a window at a time, as the items that the steps write."""
        cdef Parts parts = self.program.parts
        cdef list made = []
        cdef int64_t k
        while call.first_item < parts.number:
            self.item_words.count = self.item_starts.count = 0
            for k in range(call.first_item, min(call.first_item + LIST_WINDOW, parts.number)):
                item = self.add_item(parts.whole.rank)
                made.append(parts.make(item, k, call, self.program.recipe))
            self.run_window(call, descriptions)
            if descriptions is not None:
                break
            call.first_item += call.item_count
        return made

    cdef view(self):
        cdef const View* view = self.program.views
        cdef cnp.ndarray base = ndarray_of(self.arrays[0])
        cdef cnp.dtype dtype = <cnp.dtype>cnp.PyArray_DESCR(base)
        Py_INCREF(dtype)
        result = PyArray_NewFromDescr(
            &PyArray_Type, dtype, view.rank, <cnp.npy_intp*>view.shape,
            <cnp.npy_intp*>view.strides, cnp.PyArray_BYTES(base) + view.offset,
            cnp.PyArray_FLAGS(base) & cnp.NPY_ARRAY_WRITEABLE, NULL,
        )
        cnp.set_array_base(result, base)
        return [result]

    cdef results(self):
        cdef Recipe recipe = self.program.recipe
        made = self.view() if recipe.is_view else self.run_program(None)
        if self.outs is not None:
            return list(self.outs) if recipe.is_list else self.outs[0]
        if recipe.has_parts:
            letter = "f" if self.program.parts.is_fortran else "c"
            if self.export is None:
                return made
            return [self.export(each, letter, False) for each in made]
        if recipe.is_list:
            return [self.exported(made[k], k) for k in range(recipe.output_count)]
        return self.exported(made if cnp.PyArray_Check(made) else made[0], 0)

    cdef inline exported(self, array, Py_ssize_t position):
        if self.export is None:
            return array
        letter, shapeless = <tuple>self.program.recipe.traits[position]
        return self.export(array, letter, shapeless)


cdef inline int64_t capped_sum(int64_t total, int64_t more) noexcept:
    return VALUE_LIMIT if more >= VALUE_LIMIT - total else total + more
