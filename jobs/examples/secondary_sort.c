/* A secondary sort: the stations with each year's two highest temperatures. The temperature is
 * part of the key, so the shuffle orders it, while only the year decides the part and the group.
 * Shows declared fields too. Build it like wordcount.c. */
#include <minimr.h>

#include <inttypes.h>
#include <stdio.h>

enum { YEAR, TEMPERATURE, STATION }; /* in the order that configure asks for them */

typedef struct Key {
    int64_t year, tenths;
} Key;

static Key key_of(mr_value bytes)
{
    Key key;
    memcpy(&key, bytes.data, sizeof key);
    return key;
}

static void *configure(mr_context *context)
{
    mr_use_field(context, "year", MR_INTEGER);
    mr_use_field(context, "temperature", MR_INTEGER);
    mr_use_field(context, "station", MR_TEXT);
    if (mr_field_scale(context, TEMPERATURE) != 1)
        mr_fail(context, "the field \"temperature\" must have scale 1");
    return NULL;
}

static void map(mr_context *context, mr_value offset, mr_value record)
{
    mr_value year = mr_field(context, YEAR), temperature = mr_field(context, TEMPERATURE);
    if (year.type == MR_NULL) {
        mr_reject(context, "it has no year");
    } else if (temperature.type != MR_NULL) {
        Key key = {year.integer, temperature.integer};
        mr_emit(context, mr_bytes(&key, sizeof key), mr_field(context, STATION));
    }
}

static size_t partition(mr_value key, size_t parts, void *settings)
{
    return mr_hash(mr_integer(key_of(key).year));
}

static int compare(mr_value left, mr_value right, void *settings)
{
    Key a = key_of(left), b = key_of(right);
    if (a.year != b.year)
        return a.year < b.year ? -1 : 1;
    return (a.tenths < b.tenths) - (a.tenths > b.tenths);
}

static bool same_group(mr_value a, mr_value b, void *settings)
{
    return key_of(a).year == key_of(b).year;
}

static void reduce(mr_context *context, mr_value first, mr_group *stations)
{
    mr_value station;
    for (int rank = 1; rank <= 2 && mr_next_value(stations, &station); rank++) {
        Key key = key_of(mr_current_key(stations));
        char text[64];
        snprintf(text, sizeof text, "%" PRId64 "\t%.1f", key.year, (double)key.tenths / 10);
        mr_emit(context, mr_string(text), station);
    }
}

const mr_job mr_plugin_job = {
    .version = MR_API_VERSION,
    .configure = configure,
    .map = map,
    .map_output = {MR_BYTES, MR_TEXT},
    .reduce = reduce,
    .reduce_output = {MR_TEXT, MR_TEXT},
    .partition = partition,
    .compare = compare,
    .same_group = same_group,
};
