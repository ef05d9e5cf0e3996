"""Build the trie, and scan text with it."""

from libc.stdlib cimport calloc, free
from libc.string cimport memset

from ..base.buffer cimport Buffer, buffer_empty, buffer_reserve
from ..base.compiler cimport unlikely


cdef enum:
    # The parent of an unused node.
    VACANT = 0x7FFFFFFF
    # Room for several children is sought only this near the array's end, to keep building linear.
    SEARCH_WINDOW = 1024
    LANES = 4
    LEAST_LANE_BYTES = 8


cdef struct Branch:
    # A node of the linked trie from which the array is laid out. Links are 0 for none.
    uint32_t first_child
    uint32_t next_sibling
    uint32_t token
    uint32_t node
    uint8_t byte


cdef struct Layout:
    # Every base is at least 256 nodes from the end of `nodes`.
    Buffer nodes
    size_t used
    size_t first_vacant


cdef void link_tokens(const Vocabulary* vocabulary, Branch* branches) noexcept nogil:
    """Branch 1 + b is byte b."""
    cdef size_t count = 1, token, at, branch, child
    for token in range(vocabulary.size):
        branch = 0
        for at in range(vocabulary.offsets[token], vocabulary.offsets[token + 1]):
            child = branches[branch].first_child
            if branch == 0 and token >= 256:
                child = 1 + vocabulary.blob[at]
            while child and branches[child].byte != vocabulary.blob[at]:
                child = branches[child].next_sibling
            if child == 0:
                child = count
                count += 1
                branches[child] = Branch(
                    0, branches[branch].first_child, NO_TOKEN, 0, vocabulary.blob[at]
                )
                branches[branch].first_child = child
            branch = child
        branches[branch].token = min(branches[branch].token, <uint32_t>token)


cdef bint make_room(Layout* layout) noexcept nogil:
    cdef size_t count = layout.nodes.size // sizeof(Node), wanted = layout.used + 512, node
    if not buffer_reserve(&layout.nodes, (wanted - count) * sizeof(Node)):
        return False
    for node in range(count, wanted):
        (<Node*>layout.nodes.data)[node] = Node(0, VACANT, ROOT, 0)
    layout.nodes.size = wanted * sizeof(Node)
    return True


cdef size_t find_base(Layout* layout, const Branch* branches, size_t first) noexcept nogil:
    cdef const Node* nodes = <const Node*>layout.nodes.data
    cdef size_t base, child
    while nodes[layout.first_vacant].parent != VACANT:
        layout.first_vacant += 1
    base = layout.first_vacant - branches[first].byte
    if branches[first].next_sibling and base + SEARCH_WINDOW < layout.used:
        base = layout.used - SEARCH_WINDOW
    while True:
        child = first
        while child and nodes[base + branches[child].byte].parent == VACANT:
            child = branches[child].next_sibling
        if child == 0:
            return base
        base += 1


cdef inline uint32_t follow(const Node* nodes, uint32_t node, uint8_t byte) noexcept nogil:
    """The node of the longest suffix of `node`'s bytes and `byte`. The root has every child."""
    while nodes[nodes[node].base + byte].parent != node:
        node = nodes[node].suffix
    return nodes[node].base + byte


cdef void chain_token(Token* tokens, uint32_t token, size_t size, uint32_t shorter) noexcept nogil:
    cdef size_t index
    tokens[token].sizes[0] = size
    tokens[token].shorter = shorter
    for index in range(1, LISTED_SIZES):
        tokens[token].sizes[index] = 1 if shorter == NO_TOKEN else tokens[shorter].sizes[0]
        shorter = NO_TOKEN if shorter == NO_TOKEN else tokens[shorter].shorter
    # The single byte is always tried, so it needs no listing.
    tokens[token].unlisted = NO_TOKEN if shorter < 256 else shorter


cdef bint lay_out(
    Trie* trie, const Vocabulary* vocabulary, Branch* branches, uint32_t* queue, Layout* layout
) noexcept nogil:
    """Breadth first, so that a node's suffixes are complete before it needs them."""
    cdef size_t head = 0, tail = 1, parent, child, base, size
    cdef uint32_t token, node, suffix, shorter
    cdef Node* nodes
    while head < tail:
        parent, child = branches[queue[head]].node, branches[queue[head]].first_child
        head += 1
        if child == 0:
            continue
        if not make_room(layout):
            return False
        nodes = <Node*>layout.nodes.data
        nodes[parent].base = base = 1 if parent == ROOT else find_base(layout, branches, child)
        while child:
            node = branches[child].node = base + branches[child].byte
            token, suffix, shorter = branches[child].token, ROOT, NO_TOKEN
            if parent != ROOT:
                suffix = follow(nodes, nodes[parent].suffix, branches[child].byte)
                shorter = nodes[suffix].ending >> 1
            nodes[node] = Node(0, parent, suffix, 2 * shorter)
            if token != NO_TOKEN:
                nodes[node].ending = 2 * token + 1
                size = vocabulary.offsets[token + 1] - vocabulary.offsets[token]
                chain_token(trie.tokens, token, size, shorter)
                trie.longest = max(trie.longest, size)
            layout.used = max(layout.used, <size_t>node + 1)
            queue[tail] = child
            tail += 1
            child = branches[child].next_sibling
    return make_room(layout)


cdef bint trie_build(Trie* trie, const Vocabulary* vocabulary) noexcept nogil:
    cdef size_t most = vocabulary.offsets[vocabulary.size] + 1
    cdef Branch* branches = <Branch*>calloc(most, sizeof(Branch))
    cdef uint32_t* queue = <uint32_t*>calloc(most, sizeof(uint32_t))
    cdef Layout layout
    layout.nodes = buffer_empty()
    layout.used = layout.first_vacant = 257
    trie.tokens = <Token*>calloc(vocabulary.size, sizeof(Token))
    cdef bint ok = branches != NULL and queue != NULL and trie.tokens != NULL
    if ok:
        link_tokens(vocabulary, branches)
        ok = lay_out(trie, vocabulary, branches, queue, &layout)
    trie.nodes = <Node*>layout.nodes.data
    free(branches)
    free(queue)
    return ok


cdef void trie_free(Trie* trie) noexcept nogil:
    free(trie.nodes)
    free(trie.tokens)
    memset(trie, 0, sizeof(Trie))


cdef struct Lane:
    size_t at
    size_t node


cdef inline void lane_step(
    Lane* lane, const Node* nodes, const uint8_t* text, uint32_t* states
) noexcept nogil:
    """Take a byte or fall back to a suffix, without a branch."""
    cdef size_t child = nodes[lane.node].base + text[lane.at], suffix = nodes[lane.node].suffix
    cdef size_t is_child = nodes[child].parent == lane.node
    states[lane.at] = lane.node = suffix ^ (suffix ^ child) & 0 - is_child
    lane.at += is_child


cdef void scan_in_lanes(
    const Node* nodes, const uint8_t* text, size_t size, uint32_t* states
) noexcept nogil:
    # A step waits for the one before it, so four parts of the text are scanned in turn. Each
    # starts at the root, and its first states are then corrected until one is found to be right.
    cdef size_t width = size // LANES, steps, lane, at
    cdef Lane first = Lane(0, ROOT), second = Lane(width, ROOT)
    cdef Lane third = Lane(2 * width, ROOT), fourth = Lane(3 * width, ROOT)
    cdef uint32_t node
    while True:
        steps = min(width - first.at, 2 * width - second.at, 3 * width - third.at, size - fourth.at)
        if steps == 0:
            break
        for _ in range(steps):
            lane_step(&first, nodes, text, states)
            lane_step(&second, nodes, text, states)
            lane_step(&third, nodes, text, states)
            lane_step(&fourth, nodes, text, states)
    while first.at < width:
        lane_step(&first, nodes, text, states)
    while second.at < 2 * width:
        lane_step(&second, nodes, text, states)
    while third.at < 3 * width:
        lane_step(&third, nodes, text, states)
    while fourth.at < size:
        lane_step(&fourth, nodes, text, states)
    for lane in range(1, LANES):
        for at in range(lane * width, size):
            node = follow(nodes, states[at - 1], text[at])
            if node == states[at]:
                break
            states[at] = node


cdef void trie_scan(
    const Trie* trie, const uint8_t* text, size_t size, uint32_t* endings
) noexcept nogil:
    cdef const Node* nodes = trie.nodes
    cdef Lane lane = Lane(0, ROOT)
    cdef size_t at
    if size >= LANES * LEAST_LANE_BYTES:
        scan_in_lanes(nodes, text, size, endings)
    else:
        while lane.at < size:
            lane_step(&lane, nodes, text, endings)
    for at in range(size):
        endings[at] = nodes[endings[at]].ending >> 1


cdef void trie_least_costs(
    const Trie* trie, const uint32_t* endings, size_t size, uint32_t* costs
) noexcept nogil:
    cdef const Token* tokens = trie.tokens
    cdef const Token* token
    cdef uint32_t cost = 0, other
    cdef size_t stop
    costs[0] = 0
    for stop in range(1, size + 1):
        token = tokens + endings[stop - 1]
        cost = min(
            min(costs[stop - token.sizes[0]], costs[stop - token.sizes[1]]),
            min(costs[stop - token.sizes[2]], costs[stop - token.sizes[3]]),
            cost,
        )
        other = token.unlisted
        while unlikely(other != NO_TOKEN):
            cost = min(cost, costs[stop - tokens[other].sizes[0]])
            other = tokens[other].shorter
        cost += 1
        costs[stop] = cost
