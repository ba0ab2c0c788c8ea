/* gzip members (RFC 1952) and Hadoop's "deflate", which is a zlib stream (RFC 1950). */
#include "engine/io/codec_methods.h"

#ifdef HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>

enum { ZLIB_WRAPPER = MAX_WBITS, GZIP_WRAPPER = MAX_WBITS + 16, DEFAULT_MEMORY_LEVEL = 8 };

static bool begin(Decoder *decoder, int wrapper)
{
    z_stream *stream = decoder->state;
    int status = stream->state ? inflateReset(stream) : inflateInit2(stream, wrapper);
    return status == Z_OK || codec_fail_out_of_memory(decoder->error);
}

static bool decode(Decoder *decoder, Space *out)
{
    z_stream *stream = decoder->state;
    size_t offered = MIN(decoder->pending.size, GIB);
    stream->next_in = decoder->pending.data;
    stream->avail_in = (uInt)offered;
    stream->next_out = out->data;
    stream->avail_out = (uInt)out->size;
    int status = inflate(stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR)
        return codec_fail_out_of_memory(decoder->error);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        return decoder_fail_corrupt(decoder, stream->msg ? stream->msg : zError(status));
    decoder->pending = bytes_from(decoder->pending, offered - stream->avail_in);
    space_fill(out, out->size - stream->avail_out);
    decoder->in_stream = status != Z_STREAM_END;
    return true;
}

static bool encode(z_stream *stream, int wrapper, Bytes plain, Buffer *out, Error *error)
{
    int status = stream->state ? deflateReset(stream)
                               : deflateInit2(stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, wrapper,
                                              DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    if (status != Z_OK)
        return codec_fail_out_of_memory(error);
    size_t bound = deflateBound(stream, plain.size);
    if (!buffer_reserve(out, bound, error))
        return false;
    stream->next_in = plain.data;
    stream->avail_in = (uInt)plain.size;
    stream->next_out = out->data + out->size;
    stream->avail_out = (uInt)bound;
    status = deflate(stream, Z_FINISH);
    out->size += bound - stream->avail_out;
    return status == Z_STREAM_END ||
           fail(error, ERROR_SYSTEM, "zlib cannot compress: %s", zError(status));
}

static void free_decoder(void *stream)
{
    inflateEnd(stream);
}

static void free_encoder(void *stream)
{
    deflateEnd(stream);
}

static bool begin_gzip(Decoder *decoder)
{
    return begin(decoder, GZIP_WRAPPER);
}

static bool begin_deflate(Decoder *decoder)
{
    return begin(decoder, ZLIB_WRAPPER);
}

static bool encode_gzip(void *stream, Bytes plain, Buffer *out, Error *error)
{
    return encode(stream, GZIP_WRAPPER, plain, out, error);
}

static bool encode_deflate(void *stream, Bytes plain, Buffer *out, Error *error)
{
    return encode(stream, ZLIB_WRAPPER, plain, out, error);
}

const CodecMethods gzip_methods = {
    .decoder_size = sizeof(z_stream),
    .encoder_size = sizeof(z_stream),
    .begin = begin_gzip,
    .decode = decode,
    .free_decoder = free_decoder,
    .encode = encode_gzip,
    .free_encoder = free_encoder,
};

const CodecMethods deflate_methods = {
    .decoder_size = sizeof(z_stream),
    .encoder_size = sizeof(z_stream),
    .begin = begin_deflate,
    .decode = decode,
    .free_decoder = free_decoder,
    .encode = encode_deflate,
    .free_encoder = free_encoder,
};
#endif
