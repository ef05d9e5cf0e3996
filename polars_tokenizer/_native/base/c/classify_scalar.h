/* The portable classifier, and the authority for the others. */
#ifndef PT_CLASSIFY_SCALAR_H
#define PT_CLASSIFY_SCALAR_H

#include "classify.h"
#include "compiler.h"

/* Packs 64 bytes that are each 0 or 1 into one word. */
static inline uint64_t pt_scalar_pack(const uint8_t *flags) {
    uint64_t bits = 0;
    for (int group = 0; group < 8; group++)
        bits |= (pt_load64(flags + 8 * group) * 0x0102040810204080u >> 56) << 8 * group;
    return bits;
}

static inline uint64_t pt_scalar_between(const uint8_t *block, uint8_t low, uint8_t high) {
    uint8_t flags[64];
    for (int i = 0; i < 64; i++) flags[i] = (uint8_t)(block[i] - low) <= (uint8_t)(high - low);
    return pt_scalar_pack(flags);
}

static inline uint64_t pt_scalar_bit(const uint8_t *block, int bit) {
    uint8_t flags[64];
    for (int i = 0; i < 64; i++) flags[i] = block[i] >> bit & 1;
    return pt_scalar_pack(flags);
}

static void pt_scalar_find_leads(const uint8_t *text, size_t blocks, uint64_t *leads) {
    for (size_t i = 0; i < blocks; i++) leads[i] = pt_scalar_between(text + 64 * i, 0xC0, 0xFF);
}

static void pt_scalar_classify(const uint8_t *text, const uint8_t *wide_classes, size_t blocks,
                               pt_planes *planes) {
    for (size_t i = 0; i < blocks; i++) {
        const uint8_t *bytes = text + 64 * i, *classes = wide_classes + 64 * i;
        uint64_t wide = pt_scalar_bit(bytes, 7);
        planes->blank[i] = pt_scalar_between(bytes, ' ', ' ');
        planes->newline[i] =
            pt_scalar_between(bytes, '\n', '\n') | pt_scalar_between(bytes, '\r', '\r');
        planes->apostrophe[i] = pt_scalar_between(bytes, '\'', '\'');
        planes->slash[i] = pt_scalar_between(bytes, '/', '/');
        planes->upper[i] = pt_scalar_between(bytes, 'A', 'Z');
        planes->lower[i] = pt_scalar_between(bytes, 'a', 'z');
        planes->digit[i] = pt_scalar_between(bytes, '0', '9');
        planes->space[i] = pt_scalar_between(bytes, '\t', '\r') | planes->blank[i];
        planes->mark[i] = planes->continuation[i] = 0;
        if (!wide) continue;
        planes->continuation[i] = wide & ~pt_scalar_bit(bytes, 6);
        planes->upper[i] |= wide & pt_scalar_bit(classes, PT_UPPER_BIT);
        planes->lower[i] |= wide & pt_scalar_bit(classes, PT_LOWER_BIT);
        planes->digit[i] |= wide & pt_scalar_bit(classes, PT_DIGIT_BIT);
        planes->space[i] |= wide & pt_scalar_bit(classes, PT_SPACE_BIT);
        planes->mark[i] = wide & pt_scalar_bit(classes, PT_MARK_BIT);
    }
}

static void pt_scalar_classify_more(const uint8_t *text, const uint8_t *wide_classes,
                                    size_t blocks, pt_planes *planes) {
    for (size_t i = 0; i < blocks; i++) {
        const uint8_t *bytes = text + 64 * i;
        uint64_t wide = pt_scalar_bit(bytes, 7);
        planes->stray[i] = pt_scalar_between(bytes, 0, '\t' - 1) |
                           pt_scalar_between(bytes, '\r' + 1, ' ' - 1) |
                           pt_scalar_between(bytes, 0x7F, 0x7F);
        planes->apart[i] = 0;
        if (!wide) continue;
        const uint8_t *classes = wide_classes + 64 * i;
        planes->apart[i] = wide & pt_scalar_bit(classes, PT_APART_BIT);
        planes->stray[i] |= wide & pt_scalar_bit(classes, PT_STRAY_BIT);
    }
}

static void pt_scalar_translate(const uint8_t *text, size_t blocks, const uint8_t *table,
                                uint8_t *out) {
    for (size_t at = 0; at < 64 * blocks; at++) out[at] = text[at] < 0x80 ? table[text[at]] : 0;
}

static const pt_classifier pt_scalar = {
    "scalar", pt_scalar_find_leads, pt_scalar_classify, pt_scalar_classify_more, pt_scalar_translate};

#endif
