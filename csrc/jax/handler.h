/* XLA's entry to the driver.
 *
 * jaxlib refuses a handler built against a newer header than its own, so this is compiled on
 * first use, against the installed one. The program is the call's only attribute.
 */
#include <stdlib.h>

#include "abi.h"
#include "xla/ffi/api/c_api.h"

/* Set by the loader. */
int (*fo_xla_run)(const fo_program *, const fo_array *);
const char *fo_xla_messages[FO_INTERRUPTED];

static size_t size_of(const XLA_FFI_Buffer *buffer) {
    size_t size = 1;
    for (int64_t d = 0; d < buffer->rank; d++) size *= (size_t)buffer->dims[d];
    return size;
}

static int execute(const XLA_FFI_CallFrame *frame) {
    int64_t inputs = frame->args.size, outputs = frame->rets.size;
    fo_array arrays[inputs + outputs];
    int status = FO_OK;
    for (int64_t i = 0; i < inputs + outputs; i++) {
        const XLA_FFI_Buffer *buffer = i < inputs ? frame->args.args[i] : frame->rets.rets[i - inputs];
        arrays[i] = (fo_array){buffer->data, (const intptr_t *)buffer->dims, NULL};
        /* Without 64-bit mode JAX has no doubles for the driver to write. */
        if (i >= inputs && buffer->dtype == XLA_FFI_DataType_F32) {
            arrays[i].data = malloc((size_of(buffer) + 1) * sizeof(double));
            if (!arrays[i].data) status = FO_NO_MEMORY;
        }
    }
    const XLA_FFI_Array *words = frame->attrs.attrs[0];
    if (status == FO_OK) status = fo_xla_run(words->data, arrays);
    for (int64_t i = 0; i < outputs; i++) {
        const XLA_FFI_Buffer *buffer = frame->rets.rets[i];
        if (buffer->dtype != XLA_FFI_DataType_F32) continue;
        double *wide = arrays[inputs + i].data;
        size_t size = status == FO_OK ? size_of(buffer) : 0;
        for (size_t j = 0; j < size; j++) ((float *)buffer->data)[j] = (float)wide[j];
        free(wide);
    }
    return status;
}

XLA_FFI_Error *fo_xla_handler(XLA_FFI_CallFrame *frame) {
    if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) {
        XLA_FFI_Metadata *metadata = ((XLA_FFI_Metadata_Extension *)frame->extension_start)->metadata;
        metadata->api_version = (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL,
                                                      XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
        metadata->traits = 0;
        return NULL;
    }
    int status = execute(frame);
    if (status == FO_OK) return NULL;
    XLA_FFI_Error_Create_Args error = {XLA_FFI_Error_Create_Args_STRUCT_SIZE, NULL,
                                       fo_xla_messages[status], XLA_FFI_Error_Code_INVALID_ARGUMENT};
    return frame->api->XLA_FFI_Error_Create(&error);
}
