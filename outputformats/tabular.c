#include "outputformats/tabular.h"

enum { CHUNK_ROWS = 256 }; /* converted at a time, on the stack */

static Column pair_column(const char *name, WritableType type)
{
    Column column = {name, VALUE_NUMBER};
    if (type == WRITABLE_TEXT || type == WRITABLE_BOOLEAN || type == WRITABLE_NULL)
        column.kind = VALUE_TEXT;
    else if (type == WRITABLE_BYTES)
        column.kind = VALUE_BYTES;
    else if (type == WRITABLE_FLOAT || type == WRITABLE_DOUBLE)
        column.kind = VALUE_FLOAT;
    column.single = type == WRITABLE_FLOAT;
    return column;
}

static inline Value pair_value(WritableType type, Bytes ordered)
{
    static const char truth[2][8 + PADDING] = {"false", "true"};
    if (writable_is_string(type) || type == WRITABLE_NULL)
        return (Value){.bytes = ordered};
    if (type == WRITABLE_FLOAT || type == WRITABLE_DOUBLE)
        return (Value){.real = load_ordered_real(ordered.data)};
    int64_t number = load_ordered_integer(ordered.data);
    return type == WRITABLE_BOOLEAN ? (Value){.bytes = bytes_of(truth[number != 0])}
                                    : (Value){.number = number};
}

static bool write_pairs(Writer *writer, const Pair *pairs, size_t count)
{
    const Tabular *table = (const Tabular *)writer->output;
    WritableType key_type = table->result->key_type, value_type = table->result->value_type;
    Value keys[CHUNK_ROWS], values[CHUNK_ROWS];
    bool null_keys[CHUNK_ROWS], null_values[CHUNK_ROWS];
    memset(null_keys, key_type == WRITABLE_NULL, sizeof null_keys);
    memset(null_values, value_type == WRITABLE_NULL, sizeof null_values);
    const Vector vectors[] = {{keys, null_keys}, {values, null_values}};
    for (size_t first = 0; first < count; first += CHUNK_ROWS) {
        Rows rows = {MIN(count - first, CHUNK_ROWS), vectors};
        for (size_t i = 0; i < rows.count; i++) {
            keys[i] = pair_value(key_type, pairs[first + i].key);
            values[i] = pair_value(value_type, pairs[first + i].value);
        }
        if (!table->write(writer, &rows))
            return false;
    }
    return true;
}

static bool write_records(Writer *writer, const Rows *records)
{
    const Tabular *table = (const Tabular *)writer->output;
    Value values[CHUNK_ROWS];
    bool nulls[CHUNK_ROWS] = {0};
    const Vector vector = {values, nulls};
    for (size_t first = 0; first < records->count; first += CHUNK_ROWS) {
        Rows rows = {MIN(records->count - first, CHUNK_ROWS), &vector};
        for (size_t i = 0; i < rows.count; i++)
            values[i].bytes = records->records[first + i];
        if (!table->write(writer, &rows))
            return false;
    }
    return true;
}

void tabular_init(Tabular *table, const Result *result, bool (*write)(Writer *, const Rows *))
{
    static const Column record_column = {"value", VALUE_TEXT};
    *table = (Tabular){{.write_pairs = write_pairs, .write_rows = write},
                       result,
                       result->columns,
                       result->column_count,
                       write};
    if (!result->is_rows) {
        table->pair_columns[0] =
            pair_column(result->key_name ? result->key_name : "key", result->key_type);
        table->pair_columns[1] =
            pair_column(result->value_name ? result->value_name : "value", result->value_type);
        table->columns = table->pair_columns;
        table->column_count = 2;
    } else if (!result->column_count) {
        table->output.write_rows = write_records;
        table->output.wants_records = true;
        table->columns = &record_column;
        table->column_count = 1;
    }
}

bool tabular_is_boolean(const Tabular *table, size_t index)
{
    const Result *result = table->result;
    return !result->is_rows && (index ? result->value_type : result->key_type) == WRITABLE_BOOLEAN;
}
