/* The shop's C extension: checksum.sign(data, rounds). */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>

/* Inlined: only DWARF can tell its time from its caller's. */
static inline uint32_t crc_byte(uint32_t crc, unsigned char byte) {
    crc ^= byte;
    for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (0xedb88320u & -(crc & 1));
    return crc;
}

__attribute__((noinline)) static uint32_t crc32_block(uint32_t crc, const unsigned char *data, size_t size) {
    for (size_t i = 0; i < size; i++) crc = crc_byte(crc, data[i]);
    return crc;
}

__attribute__((noinline)) static uint32_t adler32_block(const unsigned char *data, size_t size, uint32_t a) {
    uint32_t b = 0;
    for (size_t i = 0; i < size; i++) {
        a = (a + data[i]) % 65521;
        b = (b + a) % 65521;
    }
    return b << 16 | a;
}

static PyObject *checksum_sign(PyObject *module, PyObject *args) {
    const unsigned char *data;
    Py_ssize_t size;
    int rounds;
    (void)module;
    if (!PyArg_ParseTuple(args, "y#i", &data, &size, &rounds)) return NULL;
    uint32_t sum = 1;
    while (rounds-- > 0) sum = crc32_block(adler32_block(data, size, sum), data, size);
    return PyLong_FromUnsignedLong(sum);
}

static PyMethodDef methods[] = {
    {"sign", checksum_sign, METH_VARARGS, "Checksum the data, over and over."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "checksum", .m_methods = methods};

PyMODINIT_FUNC PyInit_checksum(void) { return PyModule_Create(&definition); }
