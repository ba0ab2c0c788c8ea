/* The types of keys and values: Hadoop's Writables.
 *
 * Inside the engine a value is held in an "ordered form" whose byte order is the type's sort
 * order, so that the shuffle knows nothing of types:
 *
 *   Text, Bytes            the payload
 *   integers and Boolean   8 bytes, big-endian, with the sign bit inverted
 *   Float, Double          8 bytes: a double's bits, made monotonic
 *   Null                   no bytes
 */
#pragma once

#include "engine/base/memory.h"

typedef enum WritableType {
    WRITABLE_TEXT,
    WRITABLE_BYTES,
    WRITABLE_LONG,
    WRITABLE_VLONG,
    WRITABLE_INT,
    WRITABLE_VINT,
    WRITABLE_SHORT,
    WRITABLE_BYTE,
    WRITABLE_BOOLEAN,
    WRITABLE_FLOAT,
    WRITABLE_DOUBLE,
    WRITABLE_NULL,
    WRITABLE_TYPE_COUNT,
} WritableType;

enum { NUMBER_SIZE = 8 };
#define SIGN_BIT ((uint64_t)1 << 63)

static inline void store_ordered_integer(void *to, int64_t value)
{
    store_be64(to, (uint64_t)value ^ SIGN_BIT);
}

static inline int64_t load_ordered_integer(const void *from)
{
    return (int64_t)(load_be64(from) ^ SIGN_BIT);
}

/* -0.0 sorts before 0.0, and every NaN becomes the one that sorts last, as in Java. */
void store_ordered_real(void *to, double value);
double load_ordered_real(const void *from);

static inline bool writable_is_string(WritableType type)
{
    return type == WRITABLE_TEXT || type == WRITABLE_BYTES;
}

/* The class name without its package, such as "LongWritable". */
const char *writable_name(WritableType type);

/* Java's hashCode(). */
int32_t writable_hash(WritableType type, Bytes value);

/* Hadoop's HashPartitioner. */
static inline size_t writable_partition(WritableType type, Bytes key, size_t parts)
{
    return (size_t)(writable_hash(type, key) & INT32_MAX) % parts;
}

enum { SCALAR_TEXT_MAX = 32 };

/* The room that writable_put_text needs. */
static inline size_t writable_text_bound(WritableType type, Bytes value)
{
    return (type == WRITABLE_BYTES ? 3 : 1) * value.size + SCALAR_TEXT_MAX;
}

/* Writes Java's toString() and returns its end. Text goes out as it is. */
uint8_t *writable_put_text(uint8_t *out, WritableType type, Bytes value);

/* Java's text for a double, or for a float if `single`: the shortest digits that read back the
 * same. Needs SCALAR_TEXT_MAX bytes of room. */
uint8_t *put_java_real(uint8_t *out, double value, bool single);
