#include "store/column_codec.h"

enum coding { CODING_CONSTANT, CODING_PLAIN, CODING_DIFFERENCES };

/* Signed numbers as unsigned ones that are small when they are near 0. */
static uint64_t zigzag(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ -(value & 1);
}

void column_writer_fini(struct column_writer *writer)
{
    for (unsigned i = 0; i < MOST_COLUMNS; i++)
        buffer_fini(&writer->data[i]);
}

void column_writer_add(struct column_writer *writer, const struct row *row)
{
    if (!writer->rows++) {
        writer->first = *row;
        writer->last = (struct row){0};
    }
    for (unsigned i = 0; i < writer->count; i++) {
        uint64_t value = (uint64_t)row->values[i];
        if (writer->codings[i] == 'd')
            value = zigzag(value - (uint64_t)writer->last.values[i]);
        buffer_put_uleb(&writer->data[i], value);
        writer->varies[i] |= row->values[i] != writer->first.values[i];
    }
    writer->last = *row;
}

void column_writer_take(struct column_writer *writer, struct buffer *content)
{
    buffer_put_uleb(content, writer->rows);
    buffer_put_uleb(content, writer->count);
    for (unsigned i = 0; i < writer->count; i++) {
        struct buffer *data = &writer->data[i];
        if (writer->varies[i]) {
            buffer_put_byte(content, writer->codings[i] == 'd' ? CODING_DIFFERENCES : CODING_PLAIN);
            buffer_put_uleb(content, data->size);
            buffer_put(content, data->bytes, data->size);
        } else {
            buffer_put_byte(content, CODING_CONSTANT);
            buffer_put_uleb(content, (uint64_t)writer->first.values[i]);
        }
        content->failed |= data->failed;
        buffer_clear(data);
        writer->varies[i] = false;
    }
    writer->rows = 0;
}

static void read_column(struct column_reader *reader, struct cursor *content, unsigned column)
{
    uint8_t coding = cursor_u8(content);
    uint64_t value_or_size = cursor_uleb(content);
    if (coding == CODING_CONSTANT) {
        reader->row.values[column] = (int64_t)value_or_size;
    } else if (coding == CODING_PLAIN || coding == CODING_DIFFERENCES) {
        unsigned i = reader->varying_count++;
        reader->varying[i].data = cursor_slice(content, value_or_size);
        reader->varying[i].column = column;
        reader->varying[i].differences = coding == CODING_DIFFERENCES;
    } else {
        cursor_fail(content);
    }
}

bool column_reader_init(struct column_reader *reader, struct cursor content)
{
    *reader = (struct column_reader){.rows = cursor_uleb(&content)};
    uint64_t count = cursor_uleb(&content);
    for (unsigned column = 0; column < count && column < MOST_COLUMNS; column++)
        read_column(reader, &content, column);
    return !content.failed && reader->rows <= MOST_ROWS;
}

bool column_reader_next(struct column_reader *reader)
{
    bool failed = false;
    for (unsigned i = 0; i < reader->varying_count; i++) {
        int64_t *value = &reader->row.values[reader->varying[i].column];
        uint64_t stored = cursor_uleb(&reader->varying[i].data);
        *value = (int64_t)(reader->varying[i].differences ? (uint64_t)*value + unzigzag(stored)
                                                          : stored);
        failed |= reader->varying[i].data.failed;
    }
    return !failed;
}
