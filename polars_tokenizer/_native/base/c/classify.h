/* Byte classification, the only work that is written per CPU.
 *
 * A backend turns 64-byte blocks into bit planes: bit i of a plane's word describes byte i of the
 * block. ASCII bytes are classified here. The class of every other byte is read from
 * `wide_classes`, which holds a character's class under each of its bytes and anything under ASCII.
 */
#ifndef PT_CLASSIFY_H
#define PT_CLASSIFY_H

#include <stddef.h>
#include <stdint.h>

#define PT_STAGE_BYTES 16384
/* Spare words let a window be read or written from any bit of the stage. */
#define PT_STAGE_WORDS (PT_STAGE_BYTES / 64 + 3)

/* Bit numbers in a class byte. */
enum { PT_UPPER_BIT, PT_LOWER_BIT, PT_DIGIT_BIT, PT_SPACE_BIT, PT_MARK_BIT };
enum { PT_APART_BIT = 6, PT_STRAY_BIT };

typedef struct {
    uint64_t upper[PT_STAGE_WORDS], lower[PT_STAGE_WORDS], digit[PT_STAGE_WORDS],
        space[PT_STAGE_WORDS], mark[PT_STAGE_WORDS], blank[PT_STAGE_WORDS],
        newline[PT_STAGE_WORDS], apostrophe[PT_STAGE_WORDS], slash[PT_STAGE_WORDS],
        continuation[PT_STAGE_WORDS], apart[PT_STAGE_WORDS], stray[PT_STAGE_WORDS];
} pt_planes;

typedef struct {
    const char *name;
    /* Marks the first bytes of multi-byte characters. */
    void (*find_leads)(const uint8_t *text, size_t blocks, uint64_t *leads);
    void (*classify)(const uint8_t *text, const uint8_t *wide_classes, size_t blocks,
                     pt_planes *planes);
    /* Fills `apart` and `stray`, which few patterns need. Of ASCII, the controls that are not
     * whitespace are stray. */
    void (*classify_more)(const uint8_t *text, const uint8_t *wide_classes, size_t blocks,
                          pt_planes *planes);
    /* Writes each ASCII byte's entry in a table of 128, and 0 for any other byte. */
    void (*translate)(const uint8_t *text, size_t blocks, const uint8_t *table, uint8_t *out);
} pt_classifier;

#endif
