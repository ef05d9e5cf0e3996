"""Build the trie of a vocabulary's spellings."""

from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from ..base.buffer cimport Buffer, buffer_append, buffer_free, buffer_reserve
from ..base.compiler cimport lowest_bit
from ..base.pages cimport pages_free, pages_new
from ..engine.vocabulary cimport words_of


cdef enum:
    # Children try this many runs of 64 places among the first gaps, and then look near the end.
    GAP_TRIES = 8
    MAX_CHARACTERS = 1 << 26
    # Nodes with very many children from a huge alphabet leave gaps that nothing fills.
    MAX_NODES_PER_CHARACTER = 8
    SPARE_NODES = 1 << 22


cdef struct Entry:
    # The part of a token's characters that is not in the trie yet.
    uint32_t at
    uint32_t stop
    # The next token that has reached the same node, or ABSENT.
    uint32_t next


cdef struct Branch:
    # A node whose children are still to be placed, and the first token that has reached it.
    uint32_t node
    uint32_t first


cdef struct Layout:
    const uint32_t* codes
    Entry* entries
    # By letter, for one node: the first token that goes on with it, plus one.
    uint32_t* heads
    # The letters that have a head.
    uint32_t* children
    Buffer branches
    Buffer nodes
    # A bit for each node in use.
    Buffer taken
    size_t used
    size_t first_gap
    # It only advances, which keeps building linear.
    size_t rover


cdef bint make_room(Layout* layout, size_t count) noexcept nogil:
    cdef size_t old = layout.nodes.size // sizeof(Node), node
    if count <= old:
        return True
    count = count + 4096 & ~<size_t>63
    if not (
        buffer_reserve(&layout.nodes, (count - old) * sizeof(Node))
        and buffer_reserve(&layout.taken, (count - old) // 8)
    ):
        return False
    cdef Node* nodes = <Node*>layout.nodes.data
    for node in range(old, count):
        nodes[node].base, nodes[node].parent, nodes[node].value.id = 0, ABSENT, ABSENT
    memset(layout.taken.data + old // 8, 0, (count - old) // 8)
    layout.nodes.size, layout.taken.size = count * sizeof(Node), count // 8
    return True


cdef inline uint64_t vacancies(const Layout* layout, size_t node) noexcept nogil:
    """A bit for each of 64 nodes from this one on."""
    cdef const uint64_t* words = <const uint64_t*>layout.taken.data + node // 64
    return ~(words[0] >> node % 64 | words[1] << 1 << 63 - node % 64)


cdef size_t find_base(Layout* layout, size_t child_count, size_t lowest) noexcept nogil:
    cdef size_t place, tries = 0, index
    cdef uint64_t fits
    while not vacancies(layout, layout.first_gap):
        layout.first_gap += 64
    layout.first_gap += lowest_bit(vacancies(layout, layout.first_gap))
    place = layout.first_gap
    while True:
        fits = ~<uint64_t>0
        for index in range(child_count):
            fits &= vacancies(layout, place - lowest + layout.children[index])
            if not fits:
                break
        if fits:
            return place - lowest + lowest_bit(fits)
        place += 64
        tries += 1
        if tries >= GAP_TRIES:
            place = layout.rover = max(place, layout.rover)


cdef bint place_children(const Spellings* spellings, Layout* layout, Branch branch) noexcept nogil:
    cdef size_t child_count = 0, lowest = spellings.letter_count, base = 0, index, child
    cdef uint32_t token = branch.first, following, letter
    cdef Entry* entry
    cdef Branch below
    if not make_room(layout, layout.used + 2 * spellings.letter_count + 256):
        return False
    cdef Node* nodes = <Node*>layout.nodes.data
    while token != ABSENT:
        entry = layout.entries + token
        following = entry.next
        if entry.at < entry.stop:
            letter = spellings.letters[layout.codes[entry.at]]
            entry.at += 1
            entry.next = layout.heads[letter] - 1 if layout.heads[letter] else ABSENT
            if entry.next == ABSENT:
                layout.children[child_count] = letter
                child_count += 1
                lowest = min(lowest, <size_t>letter)
            layout.heads[letter] = token + 1
        elif nodes[branch.node].value.id == ABSENT or nodes[branch.node].value.id < token:
            nodes[branch.node].value.id = token
        token = following
    if child_count and branch.node != ROOT:
        nodes[branch.node].base = base = find_base(layout, child_count, lowest)
    for index in range(child_count):
        letter = layout.children[index]
        child = base + letter
        nodes[child].parent = branch.node
        (<uint64_t*>layout.taken.data)[child // 64] |= <uint64_t>1 << child % 64
        layout.used = max(layout.used, child + 1)
        below = Branch(child, layout.heads[letter] - 1)
        layout.heads[letter] = 0
        if not buffer_append(&layout.branches, &below, sizeof(below)):
            return False
    return True


cdef int number_letters(Spellings* spellings, const uint32_t* codes, size_t count) except -1:
    """In order of code point, which keeps the children of one script together."""
    cdef size_t index
    for index in range(count):
        spellings.code_limit = max(spellings.code_limit, codes[index] + 1)
    spellings.letters = <uint32_t*>calloc(spellings.code_limit + 1, sizeof(uint32_t))
    if spellings.letters == NULL:
        raise MemoryError("no memory for the vocabulary")
    for index in range(count):
        spellings.letters[codes[index]] = True
    spellings.letter_count = FIRST_LETTER
    for index in range(spellings.code_limit + 1):
        if spellings.letters[index]:
            spellings.letters[index] = spellings.letter_count
            spellings.letter_count += 1
        else:
            spellings.letters[index] = FOREIGN
    return 0


cdef int lay_out(Spellings* spellings, Layout* layout, tuple texts) except -1:
    cdef size_t token, at = 0, size
    cdef Branch branch = Branch(ROOT, ABSENT)
    layout.entries = <Entry*>calloc(len(texts) + 1, sizeof(Entry))
    layout.heads = <uint32_t*>calloc(spellings.letter_count, sizeof(uint32_t))
    layout.children = <uint32_t*>calloc(spellings.letter_count, sizeof(uint32_t))
    if not (layout.entries and layout.heads and layout.children):
        raise MemoryError("no memory for the vocabulary")
    for token in range(len(texts)):
        size = len(<str?>texts[token])
        if size:
            layout.entries[token] = Entry(at, at + size, branch.first)
            branch.first = token
            spellings.longest = max(spellings.longest, size)
            at += size
    layout.used = layout.first_gap = spellings.letter_count
    while True:
        if not place_children(spellings, layout, branch):
            raise MemoryError("no memory for the vocabulary")
        if layout.used > MAX_NODES_PER_CHARACTER * at + SPARE_NODES:
            raise ValueError("the vocabulary's tokens branch into too many different characters")
        if layout.branches.size == 0:
            break
        layout.branches.size -= sizeof(Branch)
        branch = (<Branch*>(layout.branches.data + layout.branches.size))[0]

    # Any letter may be tried from any base.
    spellings.node_count = layout.used + spellings.letter_count
    spellings.nodes = <Node*>pages_new(spellings.node_count * sizeof(Node))
    if spellings.nodes == NULL or not make_room(layout, spellings.node_count):
        raise MemoryError("no memory for the vocabulary")
    memcpy(spellings.nodes, layout.nodes.data, spellings.node_count * sizeof(Node))
    for at in range(FIRST_LETTER, spellings.letter_count):
        spellings.nodes[at].parent = ROOT
    return 0


cdef int spellings_build(Spellings* spellings, tuple texts) except -1:
    cdef Layout layout
    cdef bytes name
    joined = "".join(texts)
    if len(joined) > MAX_CHARACTERS:
        raise ValueError(
            f"the vocabulary has more characters than the limit of {<int>MAX_CHARACTERS:,}"
        )
    cdef bytes codes = joined.encode("utf-32-le")
    memset(&layout, 0, sizeof(layout))
    layout.codes = words_of(codes)
    try:
        number_letters(spellings, layout.codes, len(joined))
        lay_out(spellings, &layout, texts)
    finally:
        free(layout.entries)
        free(layout.heads)
        free(layout.children)
        buffer_free(&layout.branches)
        buffer_free(&layout.nodes)
        buffer_free(&layout.taken)
    for byte in range(256):
        name = f"<0x{byte:02X}>".encode()
        spellings.byte_ids[byte] = id_of(spellings, name, len(name))
    return 0


cdef void spellings_free(Spellings* spellings) noexcept nogil:
    pages_free(spellings.nodes, spellings.node_count * sizeof(Node))
    free(spellings.letters)
