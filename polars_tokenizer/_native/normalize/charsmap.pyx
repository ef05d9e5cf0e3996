"""Check a charsmap, and find the characters at which its keys can be noticed."""

from libc.stdlib cimport calloc, free
from libc.string cimport memset

from ..base.unicode cimport is_continuation
from ..base.utf8 cimport utf8_valid_prefix


cdef enum:
    BLOCK_UNITS = 256
    # Shared suffixes let a small array hold more keys than can be listed.
    MAX_ROLE_STEPS = 1 << 22


cdef struct Node:
    # By base: the first of its children, or 0. By unit: the next child of the same base.
    uint32_t first_child
    uint32_t sibling
    # By base: the longest way on from it, and the continuation bytes that every way starts with.
    uint32_t height
    uint8_t pending
    uint8_t is_checked
    uint8_t has_roles


cdef struct Survey:
    Rules* rules
    Node* nodes
    size_t unit_count
    size_t strings_size
    size_t steps


cdef inline uint32_t continuations_after(uint32_t lead) noexcept nogil:
    return (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


cdef const char* check_base(Survey* survey, uint32_t base, size_t depth) noexcept nogil:
    """Returns what is wrong with the keys that go on from a base, or NULL."""
    if base >= survey.unit_count:
        return "it points outside itself"
    cdef const uint32_t* units = survey.rules.units
    cdef Node* node = &survey.nodes[base]
    cdef uint32_t child = node.first_child, below, value, pending
    cdef const char* fault
    if depth + node.height > MAX_KEY_BYTES:
        return "a key is longer than 256 bytes"
    while child and not node.is_checked:
        below = base_of(units, child)
        fault = check_base(survey, below, depth + 1)
        if fault != NULL:
            return fault
        pending = survey.nodes[below].pending
        if units[child] & ENDS_KEY:
            value = units[below] & 0x7FFFFFFF
            if value > survey.strings_size or is_continuation(survey.rules.strings[value]):
                return "a key has no replacement"
            if pending:
                return "a key is not UTF-8"
        if is_continuation(label_of(units[child])):
            pending += 1
        elif pending == continuations_after(label_of(units[child])):
            pending = 0
        else:
            return "a key is not UTF-8"
        if pending > 3 or (child != node.first_child and pending != node.pending):
            return "a key is not UTF-8"
        node.pending = pending
        node.height = max(node.height, survey.nodes[below].height + 1)
        child = survey.nodes[child].sibling
    node.is_checked = True
    return NULL


cdef void find_roles(Survey* survey, uint32_t base, uint32_t start, bint is_second) noexcept nogil:
    """Visit the first or second characters of keys. `start` holds the bits read so far."""
    cdef const uint32_t* units = survey.rules.units
    cdef uint32_t child = survey.nodes[base].first_child, label, below, code
    while child and survey.steps < MAX_ROLE_STEPS:
        survey.steps += 1
        label, below = label_of(units[child]), base_of(units, child)
        if is_continuation(label):
            code = start << 6 | label & 0x3F
        else:
            code = label & 0x7F >> continuations_after(label)
        if survey.nodes[below].pending:
            find_roles(survey, below, code, is_second)
        else:
            if code < ROLE_CODES and (is_second or units[child] & ENDS_KEY):
                survey.rules.roles[code] |= IS_SECOND if is_second else IS_KEY
            if not (is_second or survey.nodes[below].has_roles):
                survey.nodes[below].has_roles = True
                find_roles(survey, below, 0, True)
        child = survey.nodes[child].sibling


cdef const char* survey_rules(Survey* survey) noexcept nogil:
    cdef Rules* rules = survey.rules
    cdef uint32_t root = base_of(rules.units, 0), index, label
    if utf8_valid_prefix(rules.strings, survey.strings_size) < survey.strings_size:
        return "a replacement is not UTF-8"
    if label_of(rules.units[0]):
        return "it has no root"
    for index in range(1, survey.unit_count):
        label = label_of(rules.units[index])
        if 0 < label < BLOCK_UNITS:
            survey.nodes[index].sibling = survey.nodes[index ^ label].first_child
            survey.nodes[index ^ label].first_child = index
    cdef const char* fault = check_base(survey, root, 0)
    if fault != NULL:
        return fault
    if survey.nodes[root].pending:
        return "a key is not UTF-8"
    rules.longest = survey.nodes[root].height
    find_roles(survey, root, 0, False)
    if survey.steps >= MAX_ROLE_STEPS:
        memset(rules.roles, EVERY_ROLE, sizeof(rules.roles))
    return NULL


cdef class Charsmap:
    """`content` is the array's size in bytes as a uint32, the array, and then the strings."""

    def __cinit__(self, bytes content not None):
        cdef size_t size = int.from_bytes(content[:4], "little")
        if size == 0 or size % (BLOCK_UNITS * sizeof(uint32_t)) or 4 + size > len(content):
            raise ValueError("the normalizer's charsmap is damaged: its size is wrong")
        # A bytes object ends with a zero byte, which ends the last string if nothing else does.
        self.content = content
        cdef const uint8_t* data = content
        self.rules.units = <const uint32_t*>(data + 4)
        self.rules.strings = data + 4 + size
        cdef size_t count = size // sizeof(uint32_t)
        cdef Survey survey = Survey(
            &self.rules, <Node*>calloc(count, sizeof(Node)), count, len(content) - 4 - size, 0
        )
        if survey.nodes == NULL:
            raise MemoryError()
        cdef const char* fault = survey_rules(&survey)
        free(survey.nodes)
        if fault != NULL:
            raise ValueError(f"the normalizer's charsmap is damaged: {fault.decode()}")
