/* The NEON classifier. Every 64-bit Arm CPU has NEON. */
#ifndef PT_CLASSIFY_NEON_H
#define PT_CLASSIFY_NEON_H

#include <arm_neon.h>

#include "classify.h"

/* A block is loaded de-interleaved: lane j of vector k holds byte 4j + k. Shift-and-insert then
 * gathers the four comparison results of a lane into a nibble, and a narrowing shift joins the
 * nibbles in byte order. */
static inline uint64_t pt_neon_bits(uint8x16x4_t matches) {
    uint8x16_t low = vsriq_n_u8(matches.val[1], matches.val[0], 1);
    uint8x16_t high = vsriq_n_u8(matches.val[3], matches.val[2], 1);
    uint8x16_t nibbles = vsriq_n_u8(high, low, 2);
    uint8x16_t doubled = vsriq_n_u8(nibbles, nibbles, 4);
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(doubled), 4)), 0);
}

static inline uint64_t pt_neon_between(uint8x16x4_t block, uint8_t low, uint8_t high) {
    for (int k = 0; k < 4; k++)
        block.val[k] = vcleq_u8(vsubq_u8(block.val[k], vdupq_n_u8(low)), vdupq_n_u8(high - low));
    return pt_neon_bits(block);
}

static inline uint64_t pt_neon_equal(uint8x16x4_t block, uint8_t byte) {
    for (int k = 0; k < 4; k++) block.val[k] = vceqq_u8(block.val[k], vdupq_n_u8(byte));
    return pt_neon_bits(block);
}

static inline uint64_t pt_neon_bit(uint8x16x4_t block, int bit) {
    for (int k = 0; k < 4; k++) block.val[k] = vtstq_u8(block.val[k], vdupq_n_u8(1 << bit));
    return pt_neon_bits(block);
}

static void pt_neon_find_leads(const uint8_t *text, size_t blocks, uint64_t *leads) {
    for (size_t i = 0; i < blocks; i++)
        leads[i] = pt_neon_between(vld4q_u8(text + 64 * i), 0xC0, 0xFF);
}

static void pt_neon_classify(const uint8_t *text, const uint8_t *wide_classes, size_t blocks,
                             pt_planes *planes) {
    for (size_t i = 0; i < blocks; i++) {
        uint8x16x4_t bytes = vld4q_u8(text + 64 * i);
        uint64_t wide = pt_neon_bit(bytes, 7);
        planes->blank[i] = pt_neon_equal(bytes, ' ');
        planes->newline[i] = pt_neon_equal(bytes, '\n') | pt_neon_equal(bytes, '\r');
        planes->apostrophe[i] = pt_neon_equal(bytes, '\'');
        planes->slash[i] = pt_neon_equal(bytes, '/');
        planes->upper[i] = pt_neon_between(bytes, 'A', 'Z');
        planes->lower[i] = pt_neon_between(bytes, 'a', 'z');
        planes->digit[i] = pt_neon_between(bytes, '0', '9');
        planes->space[i] = pt_neon_between(bytes, '\t', '\r') | planes->blank[i];
        planes->mark[i] = planes->continuation[i] = 0;
        if (!wide) continue;
        uint8x16x4_t classes = vld4q_u8(wide_classes + 64 * i);
        planes->continuation[i] = wide & ~pt_neon_bit(bytes, 6);
        planes->upper[i] |= wide & pt_neon_bit(classes, PT_UPPER_BIT);
        planes->lower[i] |= wide & pt_neon_bit(classes, PT_LOWER_BIT);
        planes->digit[i] |= wide & pt_neon_bit(classes, PT_DIGIT_BIT);
        planes->space[i] |= wide & pt_neon_bit(classes, PT_SPACE_BIT);
        planes->mark[i] = wide & pt_neon_bit(classes, PT_MARK_BIT);
    }
}

static void pt_neon_classify_more(const uint8_t *text, const uint8_t *wide_classes,
                                  size_t blocks, pt_planes *planes) {
    for (size_t i = 0; i < blocks; i++) {
        uint8x16x4_t bytes = vld4q_u8(text + 64 * i);
        uint64_t wide = pt_neon_bit(bytes, 7);
        planes->stray[i] = pt_neon_between(bytes, 0, '\t' - 1) |
                           pt_neon_between(bytes, '\r' + 1, ' ' - 1) |
                           pt_neon_between(bytes, 0x7F, 0x7F);
        planes->apart[i] = 0;
        if (!wide) continue;
        uint8x16x4_t classes = vld4q_u8(wide_classes + 64 * i);
        planes->apart[i] = wide & pt_neon_bit(classes, PT_APART_BIT);
        planes->stray[i] |= wide & pt_neon_bit(classes, PT_STRAY_BIT);
    }
}

static void pt_neon_translate(const uint8_t *text, size_t blocks, const uint8_t *table,
                              uint8_t *out) {
    uint8x16x4_t low = vld1q_u8_x4(table), high = vld1q_u8_x4(table + 64);
    for (size_t at = 0; at < 64 * blocks; at += 16) {
        uint8x16_t bytes = vld1q_u8(text + at);
        uint8x16_t found = vqtbl4q_u8(low, bytes);
        vst1q_u8(out + at, vqtbx4q_u8(found, high, vsubq_u8(bytes, vdupq_n_u8(64))));
    }
}

static const pt_classifier pt_neon = {
    "neon", pt_neon_find_leads, pt_neon_classify, pt_neon_classify_more, pt_neon_translate};

#endif
