#include "schema/compare.h"

#include <sodium.h>
#include <string.h>

#include "schema/node.h"

const char *hc_schema_text(const hc_value *value, hc_buffer *scratch, size_t *size, hc_meter *meter)
{
    const char *text = hc_value_string(value, size);
    const void *bytes = text ? text : hc_value_bytes(value, size);
    bool affordable = hc_meter_spend(meter, *size / HC_BYTES_PER_STEP);
    if (affordable && text)
        return text;
    size_t room = sodium_base64_encoded_len(*size, sodium_base64_VARIANT_ORIGINAL);
    if (affordable && (hc_buffer_reserve(scratch, room) || hc_meter_lack_memory(meter))) {
        sodium_bin2base64(scratch->data, room, bytes, *size, sodium_base64_VARIANT_ORIGINAL);
        hc_buffer_commit(scratch, room - 1);
    }
    *size = scratch->size;
    return hc_buffer_text(scratch);
}

static bool texts_equal(const hc_value *a, const hc_value *b, hc_meter *meter)
{
    hc_buffer scratch[2] = {{0}};
    size_t a_size = 0;
    size_t b_size = 0;
    const char *a_text = hc_schema_text(a, &scratch[0], &a_size, meter);
    const char *b_text = hc_schema_text(b, &scratch[1], &b_size, meter);
    bool equal = a_size == b_size && memcmp(a_text, b_text, a_size) == 0;
    hc_buffer_free(&scratch[0]);
    hc_buffer_free(&scratch[1]);
    return equal;
}

bool hc_schema_equal(const hc_value *a, const hc_value *b, hc_meter *meter)
{
    unsigned types = hc_types_of(a);
    if (!hc_meter_spend(meter, 1) || !b || !(types & hc_types_of(b)))
        return false;
    if (types & HC_IS_NUMBER)
        return hc_number_compare(a, b, meter) == 0;
    if (types & HC_IS_STRING)
        return texts_equal(a, b, meter);
    if (hc_value_bool(a) != hc_value_bool(b) || hc_value_count(a) != hc_value_count(b))
        return false;
    for (size_t i = 0; i < hc_value_count(a); i++) {
        size_t size = 0;
        const char *key = hc_value_key_at(a, i, &size);
        hc_meter_spend(meter, size / HC_BYTES_PER_STEP);
        const hc_value *other = key ? hc_value_get_n(b, key, size) : hc_value_at(b, i);
        if (!hc_schema_equal(hc_value_at(a, i), other, meter))
            return false;
    }
    return true;
}

/* The key is no secret: values that are made to collide only spend their own budget. */
uint64_t hc_schema_hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
    unsigned char key[crypto_shorthash_KEYBYTES] = {0};
    memcpy(key, &seed, sizeof seed);
    uint64_t hash = 0;
    crypto_shorthash((unsigned char *)&hash, bytes, size, key);
    return hash;
}

uint64_t hc_schema_hash(const hc_value *value, hc_meter *meter)
{
    unsigned types = hc_types_of(value);
    if (types & HC_IS_NUMBER)
        return hc_number_hash(value, meter);
    size_t size = 0;
    if (types & HC_IS_STRING) {
        hc_buffer scratch = {0};
        const char *text = hc_schema_text(value, &scratch, &size, meter);
        uint64_t hash = hc_schema_hash_bytes(text, size, HC_STRING);
        hc_buffer_free(&scratch);
        return hash;
    }
    /* A sum, so that the order of an object's members does not matter. */
    uint64_t sum = 2 * types + hc_value_bool(value);
    for (size_t i = 0; i < hc_value_count(value); i++) {
        const char *key = hc_value_key_at(value, i, &size);
        if (!hc_meter_spend(meter, 2 + size / HC_BYTES_PER_STEP))
            break;
        uint64_t member = hc_schema_hash(hc_value_at(value, i), meter);
        sum += key ? hc_schema_hash_bytes(key, size, member)
                   : hc_schema_hash_bytes(&i, sizeof i, member);
    }
    return sum;
}
