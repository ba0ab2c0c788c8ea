/* The descriptor words of variable-length records: one (RDW) before each record, and in a blocked
 * file one (BDW) before each block of records. Each is a 16-bit length and two zero bytes. */
#pragma once

#include "engine/base/error.h"

enum {
    DESCRIPTOR_SIZE = 4,
    LONGEST_FRAME = 2 * DESCRIPTOR_SIZE + UINT16_MAX,
    FRAMING_SAMPLE = 3 * LONGEST_FRAME, /* enough of a file to judge its framing by */
};

typedef struct Framing {
    bool blocked;
    bool little_endian;
    bool rdw_includes_header, bdw_includes_header;
} Framing;

typedef enum FrameFault {
    FRAME_OK,
    FRAME_INCOMPLETE,
    FRAME_BAD_BDW,
    FRAME_BAD_RDW,
    FRAME_SEGMENT, /* an RDW with the flags of a spanned record */
    FRAME_PAST_BLOCK,
} FrameFault;

/* A record, with the descriptor words before it. */
typedef struct Frame {
    size_t rdw_at, size; /* from the frame's start; the record is all that follows the RDW */
    size_t block_left;   /* after it. At 0 a split can start. */
} Frame;

/* Little-endian writers disagree about which half holds the length, so either may. */
static inline bool descriptor_length(Framing framing, uint32_t word, size_t *length)
{
    uint16_t first = (uint16_t)(word >> 16), second = (uint16_t)word;
    *length = framing.little_endian ? __builtin_bswap16(first | second) : first;
    return !second || (framing.little_endian && !first);
}

static inline bool read_bdw(Framing framing, uint32_t word, size_t *content)
{
    if (!framing.little_endian && word > INT32_MAX) /* the extended form, for large blocks */
        *content = word & INT32_MAX;
    else if (!descriptor_length(framing, word, content))
        return false;
    size_t own = framing.bdw_includes_header ? DESCRIPTOR_SIZE : 0;
    bool holds_a_record = *content >= own + DESCRIPTOR_SIZE;
    *content -= own;
    return holds_a_record;
}

/* Reads the frame at the start of `bytes`, where `block_left` bytes of a block remain. */
static inline FrameFault frame_read(Framing framing, Bytes bytes, size_t block_left, Frame *frame)
{
    frame->rdw_at = framing.blocked && !block_left ? DESCRIPTOR_SIZE : 0;
    if (bytes.size < frame->rdw_at + DESCRIPTOR_SIZE)
        return FRAME_INCOMPLETE;
    if (frame->rdw_at && !read_bdw(framing, load_be32(bytes.data), &block_left))
        return FRAME_BAD_BDW;
    uint32_t word = load_be32(bytes.data + frame->rdw_at);
    size_t length;
    if (!descriptor_length(framing, word, &length))
        return word & 0xFCFF ? FRAME_BAD_RDW : FRAME_SEGMENT;
    length += framing.rdw_includes_header ? 0 : DESCRIPTOR_SIZE;
    if (length < DESCRIPTOR_SIZE)
        return FRAME_BAD_RDW;
    if (framing.blocked && length > block_left)
        return FRAME_PAST_BLOCK;
    frame->size = frame->rdw_at + length;
    frame->block_left = framing.blocked ? block_left - length : 0;
    return frame->size <= bytes.size ? FRAME_OK : FRAME_INCOMPLETE;
}

/* Fails, describing the fault in the frame that `bytes` starts with, at `offset` of the file. */
bool frame_fail(Framing framing, Bytes bytes, size_t block_left, const char *name, uint64_t offset,
                Error *error);

/* Checks the framing against a file's first bytes, which are all of it if `whole`, and if it does
 * not fit names one that does. A blocked file also reads as unblocked, with its blocks for
 * records, so that is refused too unless `surely_unblocked`. */
MUST_CHECK bool framing_check(Framing framing, bool surely_unblocked, Bytes sample, bool whole,
                              const char *name, Error *error);
