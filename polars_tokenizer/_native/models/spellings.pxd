# A vocabulary's spellings as a double-array trie whose steps are whole characters, so that Cyrillic
# or Chinese takes no more steps than ASCII.

from libc.stdint cimport uint8_t, uint32_t

from ..base.compiler cimport likely
from ..base.unicode cimport decode_character


cdef enum:
    ROOT = 0
    # Where a walk is once it has left the trie. It has no child and no token.
    NOWHERE = 1
    ABSENT = 0x7FFFFFFF
    # The characters in use are numbered from FIRST_LETTER. No node has a child for the others.
    BOUNDARY = 0
    FOREIGN = 1
    FIRST_LETTER = 2
    # For a model that may walk this far from every character.
    MAX_TOKEN_CHARACTERS = 1024


cdef union Value:
    # The token that the node spells, or ABSENT.
    uint32_t id
    # The trie's owner may put this in its place.
    double score


cdef struct Node:
    # The child for a letter is node `base + letter`, if that node's parent is this one. Every
    # letter is a child of the root, whose base is 0.
    uint32_t base
    uint32_t parent
    Value value


cdef struct Spellings:
    Node* nodes
    size_t node_count
    # By code point, up to and including `code_limit`, which stands for all higher ones.
    uint32_t* letters
    uint32_t code_limit
    size_t letter_count
    # In characters.
    size_t longest
    # The id of each byte's "<0x00>" token, or ABSENT.
    uint32_t byte_ids[256]


# `texts` is by id. An empty one is skipped, and of equal ones the last counts. `spellings` must be
# all zeros, and must be freed even if this raises.
cdef int spellings_build(Spellings* spellings, tuple texts) except -1
cdef void spellings_free(Spellings* spellings) noexcept nogil


cdef inline size_t read_letter(
    const Spellings* spellings, const uint8_t* at, const uint8_t* stop, uint32_t* letter
) noexcept nogil:
    """Returns the size of the character at `at`. Broken UTF-8 gets some letter and size."""
    cdef uint32_t code = at[0]
    cdef size_t size = 1
    if code < 0x80:
        pass
    elif code < 0xE0 and likely(stop - at >= 2):
        code, size = (code & 0x1F) << 6 | at[1] & 0x3F, 2
    elif code < 0xF0 and likely(stop - at >= 3):
        code, size = (code & 0x0F) << 12 | (at[1] & 0x3F) << 6 | at[2] & 0x3F, 3
    else:
        size = max(decode_character(at, stop, &code), <size_t>1)
    letter[0] = spellings.letters[min(code, spellings.code_limit)]
    return size


cdef inline uint32_t child_of(const Node* nodes, uint32_t node, uint32_t letter) noexcept nogil:
    cdef uint32_t child = nodes[node].base + letter
    return child if nodes[child].parent == node else NOWHERE


cdef inline uint32_t descend(
    const Spellings* spellings, uint32_t node, const uint8_t* text, size_t size
) noexcept nogil:
    cdef size_t at = 0
    cdef uint32_t letter
    while at < size and node != NOWHERE:
        at += read_letter(spellings, text + at, text + size, &letter)
        node = child_of(spellings.nodes, node, letter)
    return node


cdef inline uint32_t id_of(
    const Spellings* spellings, const uint8_t* text, size_t size
) noexcept nogil:
    return spellings.nodes[descend(spellings, ROOT, text, size)].value.id


cdef inline size_t longest_token(
    const Spellings* spellings, uint32_t node, const uint8_t* text, size_t size, uint32_t* id,
    size_t* steps,
) noexcept nogil:
    """The most bytes that lead from `node` to a token, or 0. `steps` grows by the bytes read."""
    cdef const Node* nodes = spellings.nodes
    cdef size_t at = 0, found_size = 0, is_token
    cdef uint32_t letter, found = ABSENT
    while at < size and node != NOWHERE:
        at += read_letter(spellings, text + at, text + size, &letter)
        node = child_of(nodes, node, letter)
        is_token = 0 - <size_t>(nodes[node].value.id != ABSENT)
        found ^= (found ^ nodes[node].value.id) & is_token
        found_size ^= (found_size ^ at) & is_token
    id[0] = found
    steps[0] += at
    return found_size


cdef inline bint has_byte_ids(
    const Spellings* spellings, const uint8_t* text, size_t size
) noexcept nogil:
    cdef size_t at
    for at in range(size):
        if spellings.byte_ids[text[at]] == ABSENT:
            return False
    return True
